import { make } from "./dom.js";
import { namedValues } from "./form.js";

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

function caption(bundle, { input, values }) {
  if (typeof input === "string") return input;
  return namedValues(bundle, input)?.map(([name, value]) => `${name} ${value}`).join(" · ") ?? values;
}
