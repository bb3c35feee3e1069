// The input as the network got it, and where in it each cited concept was seen.

import { fill, make, note, slot } from "./dom.js";
import { namedValues } from "./form.js";
import { capitalised, listed, said } from "./words.js";

const HUES = [45, 200, 320, 130, 265, 15];
const GLOW = [255, 210, 31];

export function seen(shown) {
  const { bundle, explanation, preview } = shown;
  const tree = explanation.evidence.picture;
  const view = preview.picture ? picture(shown) : typeof preview.input === "string" ? text(shown) : values(bundle, preview);
  return make(
    "div",
    { id: "seen" },
    view,
    tree && make("div", { className: "tree", tabIndex: 0 }, make("img", { src: tree, alt: "The soft tree, with this input's path" })),
  );
}

// The maps take a second request, so that the reason need not wait for them. A denied concept is nowhere.
function located({ bundle, reason, again, signal, inGame }, key, draw) {
  const cited = inGame ? [] : (reason?.observations ?? []).filter(({ holds }) => holds).map(({ concept }) => concept);
  const caption = make("div", {});
  if (!cited.length) return caption;
  slot(caption, signal)(async (signal) => {
    const found = await again({ heat_maps: true }, signal).catch((error) => {
      if (error.refused) return {}; // not every network has feature maps
      throw error;
    });
    const maps = found[key] ?? {};
    const [mapped, unmapped] = [true, false].map((side) => cited.filter((concept) => Object.hasOwn(maps, concept) === side));
    const names = listed(unmapped.map((concept) => `“${said(bundle, { concept })}”`));
    return [
      mapped.length > 0 && draw(mapped.map((concept) => [capitalised(said(bundle, { concept })), maps[concept]])),
      unmapped.length > 0 && note(`There is no map that can be trusted for ${names}.`),
    ];
  });
  return caption;
}

function picture(shown) {
  const src = shown.preview.picture;
  const pictures = make("div", { className: "pictures" }, figure(src, "What the network sees"));
  const caption = located(shown, "heat_maps", (maps) => {
    pictures.append(...maps.map(([name, rows]) => figure(src, name, veil(rows))));
    return note("Each cited concept was seen where its picture is bright.");
  });
  return [pictures, caption];
}

function figure(src, caption, cover) {
  const frame = make("div", {}, make("img", { src, alt: caption }), cover);
  return make("figure", {}, frame, make("figcaption", { ariaHidden: "true" }, caption));
}

// Dark where the map is cold, and with a yellow glow where it is hot.
function veil(rows) {
  const canvas = make("canvas", { width: rows[0].length, height: rows.length });
  const pixels = rows.flat().flatMap((heat) => {
    const [glow, shade] = [0.4 * Math.sqrt(heat), 0.7 * (1 - Math.sqrt(heat))];
    return [...GLOW.map((level) => (level * glow) / (glow + shade)), 255 * (glow + shade)];
  });
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(pixels), canvas.width), 0, 0);
  return canvas;
}

function text(shown) {
  const quote = make("blockquote", {}, shown.preview.input);
  const caption = located(shown, "highlights", (concepts) => {
    fill(quote, highlighted(shown.preview.input, concepts));
    return note("Seen in the marked words: ", concepts.map(([name], n) => [marked(name, n, 1, name), " "]));
  });
  return [quote, caption];
}

// Offsets count characters as Python does, and not UTF-16 units. Where spans overlap, the heavier one shows.
function highlighted(whole, concepts) {
  const characters = [...whole];
  const owners = characters.map(() => null);
  const spans = concepts.flatMap(([name, found], n) => {
    const most = Math.max(...found.map(({ weight }) => weight));
    return found.map((span) => ({ ...span, name, n, strength: span.weight / most }));
  });
  for (const span of spans.toSorted((a, b) => a.strength - b.strength)) owners.fill(span, span.start, span.end);
  const starts = owners.flatMap((owner, at) => (at && owner === owners[at - 1] ? [] : [at]));
  return starts.map((start, n) => {
    const [words, span] = [characters.slice(start, starts[n + 1]).join(""), owners[start]];
    return span ? marked(words, span.n, span.strength, span.name) : words;
  });
}

function marked(words, number, strength, title) {
  const mark = make("mark", { title }, words);
  mark.style.background = `hsl(${HUES[number % HUES.length]} 95% 55% / ${0.08 + 0.42 * strength})`;
  return mark;
}

function values(bundle, preview) {
  const named = namedValues(bundle, preview.input);
  if (!named) return make("code", {}, preview.values);
  return make("dl", { className: "values" }, named.map(([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value))));
}
