// Fills the shell with the page's fragment, and keeps it up to date.
// A region names a fragment of its own: in `data-live` to follow it, or in `data-later` if it is slow.

import { complain } from "./actions.js";
import { address, hasKey, send, text } from "./api.js";
import { $, $$, element } from "./dom.js";

const REFRESH_MS = 3000;
const RETRY_MS = 1000;
const loads = new WeakMap();

export const visit = (path) => location.assign(address(path));

function localiseTimes(within) {
  const style = { dateStyle: "medium", timeStyle: "short" };
  for (const time of $$("time", within)) time.textContent = new Date(time.dateTime).toLocaleString(undefined, style);
}

/** Puts a fragment in a region, unless it is there already or a later one has been asked for. */
export async function fill(region, path) {
  const load = { html: loads.get(region)?.html };
  loads.set(region, load);
  const html = await text(`/fragments${path}`);
  if (loads.get(region) !== load || html === load.html) return;
  const focused = region.contains(document.activeElement) && document.activeElement.cloneNode();
  region.innerHTML = load.html = html;
  localiseTimes(region);
  if (focused) $$(focused.tagName, region).find((each) => each.cloneNode().isEqualNode(focused))?.focus();
}

export const refresh = (within = document) =>
  Promise.all($$("[data-live]", within).map((region) => fill(region, region.dataset.live)));

export async function show() {
  const page = location.pathname.slice(new URL(document.baseURI).pathname.length - 1).replace(/^\/ui/, "") || "/";
  if (page.endsWith("/report")) return showReport(page);
  const content = element("div");
  await fill(content, page + location.search);
  await refresh(content);
  $("main").replaceChildren(...content.children);
  $("main").focus({ preventScroll: true });
  document.title = `${$("h1").textContent} · Prunery`;
  $("[data-click=forgetKey]").hidden = !hasKey();
  for (const region of $$("[data-later]")) {
    fill(region, region.dataset.later).catch((error) => region.replaceChildren(complain(error, region)));
  }
  if ($("progress")) await follow($("progress"));
}

/** The report is a whole document. Writing it here keeps its address, reloading and printing. */
async function showReport(page) {
  const back = element("a", { href: address(`/ui${page.replace(/\/report$/, "")}`) }, "‹ Back to the run");
  document.write(await text(`/v1${page}`));
  document.close();
  $("nav").prepend(back);
}

async function follow(bar) {
  const stage = $("#stage");
  const say = (words) => stage.textContent === words || (stage.textContent = words);
  while (bar.isConnected) {
    try {
      const run = await send("GET", `/v1/runs/${bar.dataset.run}?wait=0.5`);
      if (run.finished_at) return await show();
      bar.value = run.progress.fraction;
      say(run.progress.stage);
    } catch (error) {
      if (!error.mayPass) throw error;
      say("waiting for the service to answer again");
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
  }
}

/** A failure here is no news: the next attempt may pass, and any action will show its own. */
const keepFresh = () => document.hidden || $("dialog[open]") || refresh().catch(() => {});
setInterval(keepFresh, REFRESH_MS);
document.addEventListener("visibilitychange", keepFresh);
addEventListener("pageshow", keepFresh);
