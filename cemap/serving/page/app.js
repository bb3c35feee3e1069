import { ask, request } from "./api.js";
import { audit } from "./audit.js";
import { startGame } from "./board.js";
import { byId, fill, make, slot } from "./dom.js";
import { formFor } from "./form.js";
import { showResult } from "./result.js";
import { opening, samples } from "./samples.js";
import { METHODS } from "./words.js";

const showSamples = slot(byId("samples"));
let bundles, bundle, form, leaving;
let latest; // gives the input that is shown

async function start() {
  bundles = await request("");
  const wanted = new URLSearchParams(location.search).get("bundle");
  fill(byId("bundle"), bundles.map(({ name }) => make("option", { value: name, selected: name === wanted }, name)));
  byId("main").hidden = byId("choice").hidden = false;
  choose();
}

function choose() {
  leaving?.abort();
  leaving = new AbortController();
  bundle = bundles[byId("bundle").selectedIndex];
  history.replaceState(null, "", `?${new URLSearchParams({ bundle: bundle.name })}`);
  document.title = `${bundle.name} · cemap`;
  latest = null;
  form = formFor(bundle);
  markSource(null);
  fill(byId("fields"), form?.fields);
  fill(byId("audit"), audit(bundle));
  fill(byId("method"), bundle.methods.map((value) => make("option", { value }, METHODS[value].name)));
  byId("typed").hidden = !form;
  byId("way").hidden = bundle.methods.length < 2;
  byId("game").hidden = !bundle.game;
  showResult(() => null, "");
  showSamples(offerSamples);
  if (bundle.game) startGame(bundle, leaving.signal);
}

async function offerSamples(signal) {
  const held = await ask(bundle, "samples", { signal });
  const use = (number, button) => {
    markSource(button);
    if (held[number].preview.input != null) form?.write(held[number].preview.input);
    return explain((signal) => ask(bundle, `samples/${number}`, { signal }));
  };
  const { content, buttons } = samples(bundle, held, (number, button) => use(number, button).then(revealAnswer));
  if (held.length && !bundle.game) {
    opening(bundle, held.length, signal).then((number) => !latest && !signal.aborted && use(number, buttons[number]));
  }
  return content;
}

// Shows where the input came from: a sample's button, a file, or neither.
function markSource(source) {
  for (const button of byId("samples").querySelectorAll("[aria-pressed]")) button.ariaPressed = "false";
  if (source instanceof Element) source.ariaPressed = "true";
  fill(byId("chosen"), source instanceof File && source.name);
}

function explain(getBody) {
  latest = getBody;
  const method = byId("method").value;
  return showResult(async (signal) => {
    const body = await getBody(signal);
    const again = (query, signal) => ask(bundle, "explain", { body, signal, query: { method, ...query } });
    const [explanation, preview] = await Promise.all([
      again({ heat_maps: method === "soft_tree" }, signal),
      ask(bundle, "preview", { body, signal }),
    ]);
    if (body instanceof File && preview.input != null) form?.write(preview.input);
    return { bundle, explanation, preview, again };
  }, "Explaining…");
}

// On a phone, the answer is below the inputs.
function revealAnswer() {
  const { top } = byId("answer").getBoundingClientRect();
  if (top < 0 || top > innerHeight / 2) byId("answer").scrollIntoView();
}

function onFiles(event, files) {
  if (!bundle || !files.length) return;
  event.preventDefault();
  const [file] = files;
  byId("file").value = ""; // so that the same file can be chosen again
  markSource(file);
  explain(() => file).then(revealAnswer);
}

byId("typed").onsubmit = (event) => {
  event.preventDefault();
  let body;
  markSource(null);
  explain(() => (body ??= { input: form.read() })).then(revealAnswer);
};
byId("bundle").onchange = choose;
byId("method").onchange = () => latest && explain(latest);
byId("file").onchange = (event) => onFiles(event, event.target.files);
document.ondrop = (event) => onFiles(event, event.dataTransfer.files);
document.addEventListener("paste", (event) => {
  // Text that is copied from a document or a spreadsheet often comes with a picture of itself.
  const isTyping = event.target.closest("form") && event.clipboardData.types.includes("text/plain");
  if (!isTyping) onFiles(event, event.clipboardData.files);
});
document.ondragover = (event) => event.preventDefault();
slot(byId("start"))(start, "Loading…");
