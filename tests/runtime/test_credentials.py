from dsagent_jupyter.runtime import credentials


def test_a_text_that_was_redacted_before_loses_each_secret_that_is_new(monkeypatch):
    text = "canary-one canary-two canary-three"
    assert credentials.redaction()(text) == text
    monkeypatch.setenv("SHOP_SECRET", "canary-one")
    assert credentials.redaction()(text) == "[redacted] canary-two canary-three"
    credentials.save_key("SHOP_API_KEY", "canary-two")
    assert credentials.redaction()(text) == "[redacted] [redacted] canary-three"
    assert "canary" not in credentials.redaction({"SECRET_1": "canary-three"})(text)
