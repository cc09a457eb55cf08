// The browser's half of page.py: it shows each frame, acknowledges it, and sends what forms ask.
"use strict";

const monitor = (() => {
  const STALE_MS = 3000;
  const PHASES = {
    waiting: ["Waiting"],
    live: ["Live"],
    playing: ["Replay"],
    paused: ["Paused"],
    gap: ["No data"],
    silent: ["No data", "No samples are coming from the board. Check its cable."],
    stale: ["Not live", "The monitor is not answering. What you see is old."],
    ended: ["Ended"],
    lost: ["Closed", "The monitor has stopped, or is out of reach. Reload the page to try again."],
  };
  const STOPS = ["coil_off", "stop_control"];
  const byId = (id) => document.getElementById(id);
  const all = (selector) => [...document.querySelectorAll(selector)];

  let channel = null;
  let requests = 0;
  let received = 0;
  let epoch = null;
  let staleTimer = null;
  let pressed = null;
  // The tab's own history keeps them through a reload.
  const monitorId = document.body.dataset.monitor;
  const dismissed = new Set(history.state?.[monitorId]);
  const formsByControl = new Map();
  const waitingPanels = new Map();

  function showPhase(phase, ending) {
    if (document.body.dataset.phase === phase) return;
    const [word, notice = ending ?? ""] = PHASES[phase];
    document.body.dataset.phase = phase;
    byId("phase").textContent = word;
    Object.assign(byId("notice"), { textContent: notice, hidden: !notice });
    for (const controls of all("fieldset")) {
      controls.disabled = phase === "ended" || phase === "lost";
    }
  }

  function showReply({ control, text, status }) {
    const place = document.querySelector(`[data-reply~="${control}"]`);
    if (place) {
      Object.assign(place, { textContent: text, className: `reply ${status}` });
      place.dataset.of = control;
    }
    if (STOPS.includes(control)) document.body.classList.remove("stopping");
    const form = formsByControl.get(control);
    const isDone = status === "good" || status === "warning";
    if (isDone && form && "clear" in form.dataset) form.reset();
  }

  // A button that is replaced while it is held down loses its click, so its panel waits.
  function showPanels() {
    const focused = document.activeElement;
    for (const [name, html] of waitingPanels) {
      const panel = document.querySelector(`[data-panel="${name}"]`);
      if (panel?.contains(pressed)) continue;
      if (panel) panel.innerHTML = html;
      waitingPanels.delete(name);
    }
    if (!focused.isConnected) byId(focused.id)?.focus({ preventScroll: true });
    for (const alert of all(".alerts p")) alert.hidden = dismissed.has(alert.dataset.key);
  }

  function acknowledge() {
    if (channel) channel.drawn = received;
  }

  function show(frame) {
    if (frame.must_reload) return location.reload();
    for (const [name, html] of Object.entries(frame.panels)) waitingPanels.set(name, html);
    showPanels();
    showPhase(frame.phase, frame.ending);
    document.body.classList.toggle("controlled", frame.shows_control);
    frame.replies.forEach(showReply);
    for (const control of frame.withdrawn) document.querySelector(`[data-of="${control}"]`)?.replaceChildren();
    byId("clock").textContent = `${frame.time_s.toFixed(1)} s`;
    const held = frame.held_s === null ? "" : `Plots held at ${frame.held_s.toFixed(1)} s`;
    Object.assign(byId("held"), { textContent: held, hidden: !held });
    // A frame from before the newest request would pull the slider back.
    const slider = byId("position");
    if (slider && frame.requests_taken === requests) {
      if (slider !== pressed) slider.value = frame.time_s;
      // Setting it closes its list in some browsers, even to the value that it has.
      if (Number(byId("speed").value) !== frame.speed) byId("speed").value = frame.speed;
    }
    clearTimeout(staleTimer);
    if (frame.phase !== "ended") staleTimer = setTimeout(showPhase, STALE_MS, "stale");
    received = frame.number;
    epoch = frame.epoch;
    // The plots paint in the first animation frame. A hidden tab has none, but is still open.
    if (document.hidden) acknowledge();
    else requestAnimationFrame(() => requestAnimationFrame(acknowledge));
  }

  function send(control, form) {
    if (!channel) return;
    formsByControl.set(control, form);
    if (STOPS.includes(control)) document.body.classList.add("stopping");
    // However late this arrives, the board knows whether the coil has been stopped since.
    const fields = { ...Object.fromEntries(new FormData(form)), epoch: `${epoch ?? -1}` };
    // Bokeh sends only changes, so each request needs a number of its own.
    channel.request = JSON.stringify({ number: ++requests, control, fields });
  }

  function begin(bokehChannel) {
    channel = bokehChannel;
    send("view", document.querySelector("form.view"));
    if (channel.frame) show(JSON.parse(channel.frame));
    else acknowledge();
  }

  function end() {
    // Bokeh may tell of the lost connection before it tells of the last frame.
    const last = JSON.parse(channel?.frame || "{}");
    if (last.phase === "ended") show(last);
    channel = null;
    clearTimeout(staleTimer);
    for (const control of document.querySelector("form.view").elements) control.disabled = true;
    if (document.body.dataset.phase !== "ended") showPhase("lost");
  }

  addEventListener("submit", (event) => {
    event.preventDefault();
    if (event.submitter) send(event.submitter.value, event.target);
  });
  addEventListener("change", ({ target: { form } }) => {
    if (form?.dataset.onChange) send(form.dataset.onChange, form);
  });
  addEventListener("input", ({ target: { form } }) => {
    if (form?.dataset.onInput) send(form.dataset.onInput, form);
  });
  addEventListener("click", (event) => {
    const { target } = event;
    // By the second click of a double one, another button may be there.
    if (event.detail > 1 && target.matches("button") && !STOPS.includes(target.value)) event.preventDefault();
    if (!target.matches(".dismiss")) return;
    dismissed.add(target.parentElement.dataset.key);
    history.replaceState({ [monitorId]: [...dismissed] }, "");
    showPanels();
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") byId("coil-off")?.click();
  });
  addEventListener("pointerdown", (event) => (pressed = event.target.closest("button, #position")));
  for (const release of ["pointerup", "pointercancel"]) addEventListener(release, () => (pressed = null));
  document.addEventListener("visibilitychange", acknowledge);

  return { begin, show, end };
})();

// Bokeh 3.9 rewrites a style sheet for every line and axis that it paints, and the browser then
// works out the styles again. Skipping unchanged sheets spares that. This comes last, so that the
// page still works if a later Bokeh has no such class.
{
  const sheet = Bokeh.require("core/dom").InlineStyleSheet.prototype;
  const replace = sheet.replace;
  sheet.replace = function (css, styles) {
    if (styles !== undefined || css !== this.css) replace.call(this, css, styles);
  };
}
