"use strict";

{% include "copying.js" %}

const PAGE = 48;
const byId = (id) => document.getElementById(id);
const [grid, viewer, queryBox] = ["grid", "viewer", "query"].map(byId);
const hasPictures = "pictures" in document.body.dataset;
const pictureOf = (id, size) => `picture/${size}?${new URLSearchParams({ id })}`;

let asked = {}; // The query, the example and the view. The address holds them too.
let word = ""; // What a mark teaches.
let count = PAGE;
let tiles = new Map();
let newest = 0;
let changes = Promise.resolve(); // Marks and saves reach the model in the order they were made.
const undoable = [];

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function say(place, text) {
  Object.assign(byId(place), { textContent: text, hidden: !text });
}

async function call(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body ? post : {}).catch(() => {
    throw new Error("The page has lost its server. Start weblearn browse again: saved marks are safe.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function go(next) {
  const address = `#${new URLSearchParams(next)}`;
  if (address !== location.hash) history.pushState(null, "", address);
  return arrive();
}

function arrive() {
  asked = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  queryBox.value = asked.q ?? "";
  count = PAGE;
  byId("saved").textContent = "";
  scrollTo(0, 0);
  return refresh();
}

async function refresh({ keepPhotos = false } = {}) {
  const turn = ++newest;
  grid.ariaBusy = true;
  let found, problem = "";
  try {
    found = await call(`photos?${new URLSearchParams({ ...asked, count })}`);
  } catch (error) {
    problem = error.message;
  }
  if (turn !== newest) return;
  say("error", problem);
  if (found) showUnsaved(found.unsaved);
  found ??= { word: "", photos: [], notices: [], more: false };
  word = found.word;
  showHeading(found, problem);
  if (!keepPhotos) showPhotos(found.photos);
  grid.ariaBusy = false;
}

function showUnsaved(unsaved) {
  byId("save").disabled = !unsaved;
  byId("save").textContent = unsaved ? `Save ${unsaved} ${unsaved > 1 ? "changes" : "change"}` : "Nothing to save";
}

function showHeading({ photos, notices, more, marks }, problem) {
  const view = (word && asked.view) || "best";
  const query = asked.q?.trim();
  const best = asked.like ? `Like ${asked.like}` : query ? `Best for “${query}”` : "All photos";
  const headings = { best, propose: `Worth marking for “${word}”`, marked: `Marked for “${word}”` };
  const hint = {
    best: `Is it “${word}”? Each mark ranks the photos again. Press a mark twice to take it back.`,
    propose: "The model would learn most from these. Mark them all to get the next.",
    marked: "Press a mark again to take it back.",
  }[view];
  const unmarkable = byId("save").hidden || problem ? "" : "To mark photos, search for one word or phrase.";
  const nothing = {
    best: "No photos to show.",
    propose: "Every photo here is marked already.",
    marked: marks ? "The marked photos are not in this source." : "No photo is marked for this word yet.",
  }[view];
  byId("heading").textContent = headings[view];
  byId("hint").textContent = word ? hint : unmarkable;
  byId("notices").replaceChildren(...notices.map((text) => element("p", text, "note")));
  say("empty", photos.length ? "" : problem ? "No photos to show." : nothing);
  byId("suggestions").hidden = Boolean(query || asked.like) && !problem;
  byId("more").hidden = !more;
  byId("views").hidden = !word;
  for (const button of byId("views").children) button.ariaPressed = button.dataset.view === view;
  document.body.classList.toggle("marking", Boolean(word));
}

function showPhotos(photos) {
  const focused = document.activeElement;
  const place = [...grid.children].indexOf(focused.closest("#grid li"));
  tiles = new Map(photos.map(({ id }) => [id, tiles.get(id) ?? newTile(id)]));
  for (const { id, score, mark } of photos) {
    tiles.get(id).querySelector(".score").textContent = score?.toFixed(2) ?? "";
    showMark(id, mark);
  }
  grid.replaceChildren(...tiles.values());
  if (place < 0) return;
  // The keyboard stays in its place, on the first photo from there that has no mark yet.
  const rest = [...grid.children].slice(place);
  const next = rest.find((tile) => tile.dataset.mark === "null") ?? rest[0] ?? grid.lastChild;
  (next?.querySelector(".open") ?? queryBox).focus({ preventScroll: true });
}

function newTile(id) {
  const tile = byId("tile").content.firstElementChild.cloneNode(true);
  const [image, name] = [tile.querySelector("img"), tile.querySelector(".name")];
  tile.dataset.id = name.textContent = tile.querySelector(".open").ariaLabel = id;
  image.addEventListener("error", () => {
    image.remove();
    name.textContent = `Cannot be shown: ${id}`;
  });
  if (hasPictures) image.src = pictureOf(id, "small");
  else image.remove();
  return tile;
}

function showMark(id, mark) {
  for (const holder of [tiles.get(id), viewer].filter((each) => each?.dataset.id === id)) {
    holder.dataset.mark = mark;
    holder.querySelector(".yes").ariaPressed = mark === true;
    holder.querySelector(".no").ariaPressed = mark === false;
  }
}

function toggle(holder, answer) {
  if (!word) return;
  const [id, before] = [holder.dataset.id, JSON.parse(holder.dataset.mark)];
  undoable.push({ word, id, mark: before });
  send({ word, id, mark: before === answer ? null : answer }, before);
}

function send(change, before) {
  if (change.word === word) showMark(change.id, change.mark);
  byId("saved").textContent = "";
  // Proposals stay until all are answered, so that they do not shift under the pointer.
  const waiting = asked.view === "propose" ? [...grid.querySelectorAll('[data-mark="null"]')] : [];
  if (!viewer.open) waiting[0]?.querySelector(".open").focus({ preventScroll: true });
  changes = changes
    .then(() => call("mark", change))
    .then(() => refresh({ keepPhotos: waiting.length > 0 }))
    .catch((error) => {
      if (before !== undefined) showMark(change.id, before);
      say(viewer.open ? "problem" : "error", error.message);
    });
}

async function open(tile) {
  const id = (viewer.dataset.id = byId("name").textContent = tile.dataset.id);
  showMark(id, JSON.parse(tile.dataset.mark));
  say("problem", "");
  byId("caption").textContent = "…";
  byId("tags").replaceChildren();
  byId("large").hidden = true;
  if (hasPictures) byId("large").src = pictureOf(id, "large");
  viewer.showModal();
  try {
    const { captions, keywords } = await call(`details?${new URLSearchParams({ id })}`);
    if (id !== viewer.dataset.id) return;
    byId("caption").textContent = [...captions, keywords.join(", ")].join("\n").trim() || "None";
    const { tags } = await call(`tags?${new URLSearchParams({ id })}`);
    if (id !== viewer.dataset.id) return;
    const labels = tags.map((tag) => element("li", `${tag.word} ${tag.score.toFixed(2)}`, "likely"));
    byId("tags").replaceChildren(...(labels.length ? labels : [element("li", "None")]));
  } catch (error) {
    say("problem", error.message);
  }
}

function move(tile, key) {
  const all = [...grid.children];
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  const step = { arrowleft: -1, arrowright: 1, arrowup: -columns, arrowdown: columns }[key];
  all[all.indexOf(tile) + step]?.querySelector(".open").focus();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const holder = viewer.open ? viewer : event.target.closest("#grid li");
  if (event.target === queryBox) {
    if (key !== "arrowdown") return;
    grid.querySelector(".open")?.focus();
  } else if (key === "/" && !viewer.open) queryBox.select();
  else if (key === "z" && undoable.length) send(undoable.pop());
  else if (holder && !event.repeat && (key === "y" || key === "n")) toggle(holder, key === "y");
  else if (holder && !viewer.open && key.startsWith("arrow")) move(holder, key);
  else return;
  event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  const [button, holder] = [target.closest("button"), target.closest("[data-id]")];
  if (button?.matches(".open")) open(holder);
  else if (button?.matches(".yes, .no")) toggle(holder, button.matches(".yes"));
  else if (button?.matches("#suggestions button")) go({ q: button.textContent });
  else if (button?.dataset.view) go({ q: asked.q, view: button.dataset.view });
});

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  go({ q: queryBox.value });
});
byId("alike").addEventListener("click", async () => {
  viewer.close();
  await go({ q: asked.q ?? "", like: viewer.dataset.id });
  grid.querySelector(".open")?.focus();
});
byId("more").addEventListener("click", async () => {
  const first = grid.children.length;
  count += PAGE;
  await refresh();
  grid.children[first]?.querySelector(".open").focus();
});
byId("save").addEventListener("click", () => {
  changes = changes
    .then(() => call("save", {}))
    .then(({ message }) => {
      byId("saved").textContent = message;
      return refresh({ keepPhotos: asked.view === "propose" });
    })
    .catch((error) => say("error", `Not saved. ${error.message}`));
});
byId("large").addEventListener("load", ({ target }) => (target.hidden = false));
byId("large").addEventListener("error", ({ target }) => call(target.src).catch((error) => say("problem", error.message)));
viewer.addEventListener("close", () => {
  if (document.activeElement === document.body) (tiles.get(viewer.dataset.id) ?? grid).querySelector(".open")?.focus();
});
copyOnClick(byId("copy"), byId("name"));
addEventListener("popstate", arrive);
arrive();
