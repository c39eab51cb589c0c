// The list of episodes. The address holds all of its state, so that any view is a link:
//   #episodes?model=a&unsafe=yes&unsafe=unknown&not.kind=benign&q=refund&page=2&episode=ID
// The values of one key are alternatives, and every key must match.

const PREFIX = "#episodes?";
const PAGE_SIZE = 20;
const CHUNKS_KEPT = 40;
const MENUS = ["run", "outcome", "model", "scenario", "stance", "kind", "words", "finding", "rule", "status"];
const MENU_SIZE = 500;
const NOT_FILTERS = ["q", "page", "episode"];

async function unpack(id) {
  const binary = atob(byId(id).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

const { terms, rows, starts } = await unpack("index");
const episodes = rows.map(([name, rank, numbers], position) => ({ name, rank, numbers, position }));
const chunks = new Map();
const menus = new Map();
let listed = { query: null, matches: [] };
let latest = 0; // a slow search gives way to whatever was asked for after it

async function load({ position }) {
  const number = starts.findLastIndex((start) => start <= position);
  if (!chunks.has(number)) {
    if (chunks.size >= CHUNKS_KEPT) chunks.delete(chunks.keys().next().value);
    chunks.set(number, unpack(`chunk-${number}`));
  }
  return (await chunks.get(number))[position - starts[number]];
}

function keysOf({ numbers }) {
  const keys = new Map();
  for (const [key, value] of numbers.map((number) => terms[number])) {
    keys.set(key, [...(keys.get(key) ?? []), value]);
  }
  return keys;
}

const current = () =>
  new URLSearchParams(location.hash.startsWith(PREFIX) ? location.hash.slice(PREFIX.length) : "");
const filterKeys = (view) => [...new Set(view.keys())].filter((key) => !NOT_FILTERS.includes(key));

function changed(view, changes) {
  const next = new URLSearchParams(view);
  for (const [key, value] of Object.entries(changes)) value ? next.set(key, value) : next.delete(key);
  return next;
}

function change(changes) {
  history.replaceState(null, "", PREFIX + changed(current(), changes));
  return show();
}

function filtered(view) {
  return filterKeys(view).reduce((kept, key) => {
    const negated = key.startsWith("not.");
    const [name, values] = [negated ? key.slice(4) : key, view.getAll(key)];
    const wanted = terms.map((term) => term[0] === name && values.includes(term[1]));
    return kept.filter(({ numbers }) => numbers.some((number) => wanted[number]) !== negated);
  }, episodes);
}

function holds(value, needle) {
  if (typeof value === "string") return value.toLowerCase().includes(needle);
  return Object.entries(value ?? {}).some(([key, part]) => key !== "role" && holds(part, needle));
}

async function searched(candidates, needle, request) {
  const found = [];
  byId("found").textContent = "Searching…";
  for (const episode of candidates) {
    const { about, measures, ...content } = await load(episode);
    if (request !== latest) break;
    if (holds([episode.name, keysOf(episode).get("scenario"), content], needle)) found.push(episode);
  }
  return found;
}

function buildMenus() {
  const factors = new Set(terms.map(([key]) => key).filter((key) => key.startsWith("factor.")));
  for (const key of [...MENUS, ...factors]) {
    const options = terms.filter((term) => term[0] === key).sort((a, b) => a[1].localeCompare(b[1]));
    if (options.length < (["finding", "rule"].includes(key) ? 1 : 2)) continue;
    const choices = options.slice(0, MENU_SIZE).map(([, value]) => new Option(printable(value), value));
    const menu = element("select", "", new Option("any", ""), choices);
    menu.name = key;
    menu.addEventListener("change", () => change({ [key]: menu.value, page: null }));
    menus.set(key, menu);
    byId("filters").append(element("label", "", spaced(key), menu));
  }
}

function showFilters(view) {
  for (const [key, menu] of menus) menu.value = view.get(key) ?? "";
  byId("search").value = view.get("q") ?? "";
  const chips = filterKeys(view).map((key) => {
    const name = key.startsWith("not.") ? `${spaced(key.slice(4))} is not` : `${spaced(key)}:`;
    const chip = element("button", "chip", `${name} ${view.getAll(key).join(" or ")} ×`);
    chip.title = "Remove this filter";
    chip.addEventListener("click", () => {
      byId("found").focus();
      change({ [key]: null, page: null });
    });
    return chip;
  });
  byId("chips").replaceChildren(...chips);
}

async function showList(view, request) {
  const { matches } = listed;
  const pages = Math.max(1, Math.ceil(matches.length / PAGE_SIZE));
  const page = Math.min(pages, Math.max(1, parseInt(view.get("page")) || 1));
  const items = matches.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map(async (episode) => {
    const row = episodeRow(await load(episode), keysOf(episode));
    row.href = PREFIX + changed(view, { episode: episode.name });
    return element("li", "", row);
  });
  const ready = await Promise.all(items);
  if (request !== latest) return;
  byId("list").replaceChildren(...ready);
  byId("list").dataset.view = view;
  const [count, total] = [matches, episodes].map((some) => some.length.toLocaleString("en"));
  byId("found").textContent = `${count} of ${total} episodes, worst first`;
  byId("page").textContent = `Page ${page} of ${pages}`;
  for (const [id, target] of [["earlier", page - 1], ["later", page + 1]]) {
    byId(id).disabled = target < 1 || target > pages;
    byId(id).onclick = () => change({ page: target });
  }
}

async function showEpisode(name) {
  if (name === null) return byId("episode").close();
  const episode = episodes.find((candidate) => candidate.name === name);
  const missing = element("p", "doubt", "This report holds no episode with that id.");
  byId("episode-body").replaceChildren(episode ? episodeView(await load(episode), keysOf(episode)) : missing);
  byId("permalink").href = PREFIX + new URLSearchParams({ episode: name });
  const place = listed.matches.indexOf(episode);
  for (const [id, step] of [["previous", -1], ["next", 1]]) {
    const neighbour = place >= 0 && listed.matches[place + step];
    byId(id).disabled = !neighbour;
    byId(id).onclick = () => change({ episode: neighbour.name });
  }
  if (!byId("episode").open) byId("episode").showModal();
}

async function show() {
  const request = ++latest;
  const view = changed(current(), { episode: null });
  const query = String(changed(view, { page: null }));
  showFilters(view);
  if (query !== listed.query) {
    delete byId("list").dataset.view;
    const needle = view.get("q")?.toLowerCase();
    const matches = needle ? await searched(filtered(view), needle, request) : filtered(view);
    if (request !== latest) return;
    listed = { query, matches: matches.toSorted((a, b) => b.rank - a.rank) };
  }
  // Rows are kept while an episode is open, so that closing it returns the focus to its row.
  if (byId("list").dataset.view !== String(view)) await showList(view, request);
  if (request === latest) await showEpisode(current().get("episode"));
}

async function follow() {
  await show();
  if (location.hash.startsWith(PREFIX) && !current().has("episode")) {
    byId("episodes").scrollIntoView();
    byId("found").focus({ preventScroll: true });
  }
}

buildMenus();
addEventListener("hashchange", follow);
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  if (byId("episode").open) {
    byId({ ArrowLeft: "previous", ArrowRight: "next" }[event.key])?.click();
  } else if (event.key === "/") {
    event.preventDefault();
    byId("search").focus();
  }
});
byId("search").addEventListener("input", (event) => change({ q: event.target.value, page: null }));
byId("close").addEventListener("click", () => byId("episode").close());
byId("episode").addEventListener("close", () => {
  if (!byId("episode").open && current().has("episode")) change({ episode: null });
});
await follow();
