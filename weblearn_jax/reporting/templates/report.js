"use strict";

// Each thumbnail is in the file once, however many words show it.
for (const image of document.querySelectorAll("img[data-same]")) {
  image.loading = "lazy";
  image.src = document.getElementById(image.dataset.same).src;
}

const AT_FIRST = 12;
const [filter, count, all] = ["filter", "count", "all"].map((id) => document.getElementById(id));
const folded = (text) => text.normalize("NFKC").toUpperCase().trim();
const galleries = [...document.querySelectorAll(".gallery")].map((card) => ({
  card,
  word: folded(card.querySelector("h3").textContent),
}));

function show(most) {
  const query = folded(filter.value);
  const matches = galleries.filter(({ word }) => word.includes(query));
  matches.sort((a, b) => (b.word === query) - (a.word === query));
  const shown = new Set(matches.slice(0, most));
  for (const gallery of galleries) {
    gallery.card.hidden = !shown.has(gallery);
    gallery.card.classList.toggle("exact", gallery.word === query);
  }
  all.hidden = shown.size === matches.length;
  count.textContent = matches.length ? `${shown.size} of ${matches.length}` : "No word matches.";
}

filter.addEventListener("input", () => show(AT_FIRST));
all.addEventListener("click", () => show(Infinity));
for (const label of document.querySelectorAll("#map text")) {
  label.addEventListener("click", () => {
    filter.value = label.textContent.replace(/…$/, "");
    show(AT_FIRST);
    document.getElementById("words").scrollIntoView();
  });
}
show(AT_FIRST);
