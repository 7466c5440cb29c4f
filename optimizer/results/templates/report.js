for (const button of document.querySelectorAll(".copy")) {
  button.addEventListener("click", async () => {
    const text = button.previousElementSibling;
    getSelection().selectAllChildren(text); // Where the clipboard is refused, Ctrl-C still works.
    await navigator.clipboard.writeText(text.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

document.getElementById("order").addEventListener("change", ({ target: { value } }) => {
  const gallery = document.getElementById("gallery");
  const byTrial = value === "trial";
  const score = (card) => Number(card.dataset.scores.split(" ")[byTrial ? 0 : value]);
  const cards = [...gallery.children].sort((a, b) => (byTrial ? 0 : score(b) - score(a)) || a.dataset.trial - b.dataset.trial);
  for (const card of cards) card.querySelector("b").textContent = score(card) < 0 ? "–" : score(card).toFixed(2);
  gallery.append(...cards);
});
