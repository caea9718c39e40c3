// The box that lists a row's neighbours. Users' text only ever becomes text nodes.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const box = document.getElementById("row");
const MOST_SUGGESTIONS = 20;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function line(tag, texts) {
  return element("tr", "", ...texts.map((text, at) => element(tag, at === 3 ? "number" : "", text)));
}

function explanation(pair, id, neighbor) {
  const lines = [];
  let rest = data.distances[pair];
  for (let at = pair * data.width; at < (pair + 1) * data.width; at++) {
    if (data.parts[at] === 0) continue;
    const values = [data.texts[data.mine[at]], data.texts[data.theirs[at]]];
    lines.push(line("td", [data.columns[data.votes[at]], ...values, data.parts[at]]));
    rest -= data.parts[at];
  }
  if (!lines.length) return element("p", "aside", "No column adds to this distance.");
  // The parts are rounded, so a tiny remainder is no remainder.
  if (Math.abs(rest) > 0.002 * Math.abs(data.distances[pair])) {
    lines.push(line("td", ["the other columns", "", "", Number(rest.toPrecision(3))]));
  }
  return element("div", "scroll", element("table", "", line("th", ["column", id, neighbor, "part"]), ...lines));
}

function neighborsOf(row) {
  return Array.from({ length: data.k }, (_, rank) => {
    const pair = row * data.k + rank;
    const neighbor = data.texts[data.neighbors[pair]];
    const title = element("summary", "", `${rank + 1}. `, element("b", "", neighbor), ` at ${data.distances[pair]}`);
    const details = element("details", "", title, explanation(pair, data.rows[row], neighbor));
    details.open = rank < 2;
    return details;
  });
}

function show() {
  const typed = box.value.trim();
  const like = data.rows.filter((id) => id.toLowerCase().includes(typed.toLowerCase())).slice(0, MOST_SUGGESTIONS);
  document.getElementById("suggestions").replaceChildren(...like.map((id) => new Option("", id)));
  // Several rows may share an id, and then each is listed.
  const rows = data.rows.flatMap((id, row) => (id.trim() === typed ? [row] : []));
  const found = rows.flatMap((row, at) => [
    rows.length > 1 ? element("p", "aside", `Row ${at + 1} of the ${rows.length} with this id:`) : "",
    ...neighborsOf(row),
  ]);
  const hint = `This box has no row with that id. Try ${(like.length ? like : data.rows).slice(0, 3).join(", ")}.`;
  document.getElementById("neighbors").replaceChildren(...(rows.length ? found : [element("p", "aside", hint)]));
}

box.value = data.rows[0];
box.addEventListener("input", show);
show();
