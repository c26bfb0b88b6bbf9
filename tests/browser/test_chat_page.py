from playwright.sync_api import expect

from dsagent_jupyter import Agent, AgentHTTPServer

from ..support.scripted import Held, failure, say
from ..support.serving import serving

MARKUP = "<img src=x onerror=\"document.title='hit'\">"


def test_the_chat_page(browser, model):
    with (
        serving(AgentHTTPServer(agent=Agent("helper", model="m", base_url=model.url))) as api,
        browser.new_context() as context,
    ):
        page = context.new_page()
        addresses = []
        page.on("request", lambda request: addresses.append(request.url))
        box, said, problem = page.get_by_label("Message"), page.locator("article > *"), page.get_by_role("alert")

        def send(text):
            box.fill(text)
            box.press("Enter")

        page.goto(api.url)
        page.get_by_label("Token").fill("wrong")
        page.get_by_role("button", name="Open").click()
        expect(problem).to_contain_text("token")
        expect(box).to_be_hidden()

        page.goto(f"{api.url}/?token={api.token}")
        model.script(say(f"收入 {MARKUP}"), failure(401, "no"), held := Held())
        page.get_by_label("Your name").fill("<b>alice</b>")
        send(MARKUP)
        exchange = ["<b>alice</b>", MARKUP, "helper", f"收入 {MARKUP}"]
        expect(said).to_have_text(exchange)
        expect(page.get_by_role("button", name="Send")).to_be_visible()
        assert api.token not in page.url and page.title() == "helper"

        send("This fails.")
        expect(problem).to_contain_text("wants a key")
        expect(box).to_have_value("This fails.")
        send("This is stopped.")
        assert held.reached.wait(60)
        page.get_by_role("button", name="Stop").click()
        expect(box).to_have_value("This is stopped.")

        page.reload()
        expect(said).to_have_text(exchange)
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Clear").click()
        expect(said).to_have_count(0)
        assert all(address.startswith(api.url) for address in addresses)
