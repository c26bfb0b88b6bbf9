// For browsers that do not unfold a link's target by themselves, and for viewers that give the page another base.
addEventListener("click", (event) => {
  const address = event.target.closest("a[href^='#']")?.getAttribute("href");
  const target = address && document.getElementById(address.slice(1));
  if (!target) return;
  event.preventDefault();
  target.closest("details")?.setAttribute("open", "");
  location.hash = address;
  target.scrollIntoView();
});
