"use strict";

{% include "copying.js" %}

const AT_FIRST = 12;
const byId = (id) => document.getElementById(id);
const [filter, order, count, all, viewer] = ["filter", "order", "count", "all", "viewer"].map(byId);
const folded = (text) => text.normalize("NFKC").toUpperCase().trim();
const singular = (word) => word.replace(/IES$/, "Y").replace(/E?S$|E$/, "");
const galleries = [...document.querySelectorAll(".gallery")].map((card) => ({
  card,
  word: folded(card.querySelector("h3").textContent),
  precision: parseFloat(card.dataset.precision),
}));

function matching(query) {
  const isForm = ({ word }) => singular(word) === singular(query);
  const closeness = (gallery) => (gallery.word === query) + isForm(gallery);
  const sign = Number(order?.value ?? 0);
  const rank = ({ precision }) => (!sign ? 0 : isNaN(precision) ? 2 : sign * precision);
  return galleries
    .filter((gallery) => gallery.word.includes(query) || isForm(gallery))
    .sort((a, b) => (query ? closeness(b) - closeness(a) : 0) || rank(a) - rank(b));
}

function show(most) {
  const matches = matching(folded(filter.value));
  const shown = matches.slice(0, most).map(({ card }) => card);
  for (const { card } of galleries) card.hidden = true;
  for (const card of shown) card.hidden = false;
  byId("galleries").prepend(...shown);
  all.hidden = shown.length === matches.length;
  count.textContent = matches.length ? `${shown.length} of ${matches.length}` : "";
  byId("absent").hidden = matches.length > 0;
  for (const place of document.querySelectorAll("#absent bdi")) place.textContent = filter.value.trim();
  return shown;
}

// A link may lead to a card that is folded away or filtered out.
function reveal(hash) {
  const card = byId(hash.slice(1));
  if (!card?.matches(".gallery") || !card.hidden) return;
  filter.value = card.querySelector("h3").textContent;
  show(AT_FIRST);
  card.scrollIntoView();
}

function view(figure) {
  const picture = figure.querySelector(".photo");
  byId("picture").replaceChildren(...(picture ? [picture.cloneNode()] : []));
  byId("name").textContent = figure.querySelector("i").textContent;
  byId("text").textContent = figure.querySelector("figcaption span").textContent || "None";
  viewer.showModal();
}

filter.addEventListener("input", () => show(AT_FIRST));
order?.addEventListener("change", () => show(AT_FIRST));
all.addEventListener("click", () => show(Infinity)[AT_FIRST].focus());
addEventListener("hashchange", () => reveal(location.hash));
document.addEventListener("click", ({ target }) => {
  if (target.closest("figure")) view(target.closest("figure"));
  if (target.closest("a")) reveal(target.closest("a").getAttribute("href"));
});
document.addEventListener("keydown", (event) => {
  if (!event.target.matches("figure") || !["Enter", " "].includes(event.key)) return;
  event.preventDefault();
  view(event.target);
});
copyOnClick(byId("copy-name"), byId("name"));
copyOnClick(byId("copy-text"), byId("text"));
for (const button of document.querySelectorAll(".labelled button")) {
  copyOnClick(button, button.previousElementSibling);
  button.hidden = false;
}

document.body.classList.add("scripted");
byId("controls").hidden = false;
show(AT_FIRST);
reveal(location.hash);
