import { ask } from "./api.js";
import { make } from "./dom.js";
import { namedValues } from "./form.js";

const MOST_TRIED = 4;

// A button for each held-out input. `use` gets its number and its button.
export function samples(bundle, held, use) {
  const buttons = held.map(({ name, preview }, number) =>
    make(
      "button",
      { ariaPressed: "false", title: name, onclick: () => use(number, buttons[number]) },
      preview.picture ? make("img", { src: preview.picture, alt: name }) : make("span", {}, caption(bundle, preview)),
    ),
  );
  const className = held[0]?.preview.picture ? "thumbnails" : "rows";
  const content = held.length > 0 && [make("h2", {}, "Try a held-out sample"), make("div", { className }, buttons)];
  return { content, buttons };
}

// The number of the sample to show first. A denied concept has no map, so it is the one whose reason denies the least.
export async function opening(bundle, count, signal) {
  const hasMaps = ["image", "text"].includes(bundle.form) && bundle.methods[0] === "ontology";
  const shares = []; // of each reason's concepts, those that are there
  try {
    for (let number = 0; hasMaps && count > 1 && number < Math.min(count, MOST_TRIED); number++) {
      const body = await ask(bundle, `samples/${number}`, { signal });
      const { evidence } = await ask(bundle, "explain", { body, signal });
      shares.push(evidence.observations.filter(({ holds }) => holds).length / (evidence.observations.length || 1));
      if (shares.at(-1) === 1) break;
    }
  } catch {
    // Showing the first sample will report what is wrong.
  }
  return Math.max(0, shares.indexOf(Math.max(...shares)));
}

function caption(bundle, { input, values }) {
  if (typeof input === "string") return input;
  return namedValues(bundle, input)?.map(([name, value]) => `${name} ${value}`).join(" · ") ?? values;
}
