// The host renders the pages. This fetches them, merges them into the document, and passes buttons on to the API.
const REFRESH_MS = 1000;
const one = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const chosen = () => all("[name=ids]:checked").map((box) => Number(box.value));
let turn = 0;
let shown, timer, toastTimer;

function ask(path, body) {
  const headers = { Authorization: `Bearer ${localStorage.token ?? ""}` };
  return fetch(path, body ? { headers, method: "POST", body: JSON.stringify(body) } : { headers });
}

function toast(text, kind) {
  one("#toast").textContent = text;
  one("#toast").dataset.kind = kind;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => one("#toast").replaceChildren(), kind === "failed" ? 10000 : 4000);
}

// Changing only what differs keeps the focus, the selection and what has been typed.
function merge(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh)) return;
  if (Number(fresh.dataset.taken) > Number(old.dataset.taken)) spark(old);
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  mergeChildren(old, fresh);
}

function mergeChildren(old, fresh) {
  const ids = new Set([...fresh.children].map((child) => child.id));
  for (const child of [...old.children]) if (child.id && !ids.has(child.id)) child.remove();
  const byId = new Map([...old.children].map((child) => [child.id, child]));
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    const twin = child.id ? byId.get(child.id) : next?.nodeName === child.nodeName && !next.id && next;
    if (!twin) {
      old.insertBefore(child, next);
      continue;
    }
    if (!(next?.compareDocumentPosition(twin) & Node.DOCUMENT_POSITION_FOLLOWING) && next !== twin) old.insertBefore(twin, next);
    else while (next !== twin) next = discard(next);
    if (next === twin) next = twin.nextSibling;
    merge(twin, child);
  }
  while (next) next = discard(next);
}

function discard(node) {
  const following = node.nextSibling;
  node.remove();
  return following;
}

function spark(connection) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  connection.querySelector(".spark").animate({ strokeDashoffset: [0, -94], opacity: [1, 1] }, 800);
}

function draw(html, address) {
  const fresh = Object.assign(document.createElement("template"), { innerHTML: html }).content;
  if (address === shown) {
    mergeChildren(one("#page"), fresh);
  } else {
    const field = document.activeElement.closest(".filters [name]")?.name;
    one("#page").replaceChildren(fresh);
    scrollTo(0, 0);
    if (shown) (one(`.filters [name=${field}]`) ?? one("main")).focus({ preventScroll: true });
    shown = address;
  }
  document.title = `${one("main h1").textContent} · Stepwell`;
  enableButtons();
  const onward = one("[data-onward]");
  if (onward) location.replace(onward.dataset.onward);
}

async function refresh() {
  if (location.hash.startsWith("#token=")) {
    localStorage.token = location.hash.slice("#token=".length);
    history.replaceState(null, "", "#/overview");
  }
  const mine = ++turn;
  const address = /^#\/([a-z]+(\?.*)?)$/.exec(location.hash)?.[1] ?? "overview";
  clearTimeout(timer);
  document.body.ariaBusy = address !== shown;
  const response = await ask(`pages/${address}`).catch(() => null);
  const html = await response?.text().catch(() => null);
  if (mine !== turn) return;
  const refused = response?.status === 401;
  document.body.ariaBusy = false;
  one("#sign-in").hidden = !refused;
  one("#page").hidden = refused;
  one("#offline").hidden = refused || Boolean(response?.ok && html);
  if (refused) {
    if (localStorage.token) toast("That token is not this host's.", "failed");
    return one("[name=token]").focus();
  }
  if (response?.status === 404) return location.replace("#/overview");
  if (response?.ok && html) draw(html, address);
  if (!document.hidden && !one("[data-still]")) timer = setTimeout(refresh, REFRESH_MS);
}

function confirmed(question) {
  const dialog = one("dialog");
  one("#question").textContent = question;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

async function act({ dataset }) {
  const { call, confirm } = dataset;
  const body = JSON.parse(dataset.body);
  if ("chosen" in dataset) body.ids = chosen();
  if (call === "retry" && one("[name=at]")) body.at = one("[name=at]").value;
  if (confirm && !(await confirmed(confirm))) return;
  try {
    const answer = await (await ask(`api/${call}`, body)).json();
    if (answer.error) return toast(answer.error, "failed");
    if (answer.url) return Object.assign(document.createElement("a"), { href: answer.url, download: "" }).click();
    const done = { retry: "Queued again", cancel: "Cancelled", pause: "Paused", resume: "Resumed" }[call];
    const jobs = `${answer.changed} job${answer.changed === 1 ? "" : "s"}`;
    toast(`${done}: ${answer.elements ? (body.element ?? body.flow) : jobs}`, "ok");
  } catch {
    return toast("The host did not answer.", "failed");
  }
  for (const box of all("[type=checkbox]")) box.checked = false;
  refresh();
}

function enableButtons() {
  for (const button of all("[data-chosen]")) button.disabled = !chosen().length;
}

addEventListener("click", ({ target, detail }) => {
  const button = target.closest("[data-call]");
  if (button && detail < 2) act(button); // a double click acts once
});

addEventListener("change", ({ target }) => {
  if (target.matches("[data-choose-all]")) for (const box of all("[name=ids]")) box.checked = target.checked;
  if (target.matches(".filters select")) target.form.requestSubmit();
  enableButtons();
});

addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method === "dialog") return;
  event.preventDefault();
  if (form.dataset.page) {
    location.hash = `/${form.dataset.page}?${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`;
  } else {
    localStorage.token = form.token.value.trim();
    form.reset();
    refresh();
  }
});

addEventListener("keydown", (event) => {
  const { key, target } = event;
  const typing = target.matches("input:not([type=checkbox]), select, dialog *");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const rows = all("[data-row]");
  const here = rows.indexOf(target.closest("tr")?.querySelector("[data-row]"));
  if (key === "j" || key === "k") rows[Math.max(here + (key === "j" ? 1 : -1), 0)]?.focus();
  else if (key === "x") target.closest("tr")?.querySelector("[name=ids]")?.click();
  else if (key === "/" && one("[name=search]")) one("[name=search]").focus();
  else if (key === "/") location.hash = "/jobs";
  else return;
  event.preventDefault();
});

addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", () => document.hidden || one("[data-still]") || refresh());
refresh();
