// The browser's half of page.py: it shows each frame, acknowledges it, and sends what forms ask.
"use strict";

const monitor = (() => {
  const STALE_MS = 3000;
  const PHASES = {
    waiting: ["Waiting"],
    live: ["Live"],
    playing: ["Replay"],
    paused: ["Paused"],
    silent: ["No data", "No samples are coming from the board. Check its cable."],
    stale: ["Not live", "The monitor is not answering. What you see is old."],
    ended: ["Ended", "The run has ended. This is its last picture."],
    lost: ["Closed", "The monitor has stopped, or is out of reach. Reload the page to try again."],
  };
  const byId = (id) => document.getElementById(id);

  let channel = null;
  let requests = 0;
  let received = 0;
  let staleTimer = null;
  let isDragging = false;
  const formsByControl = new Map();

  function showPhase(phase) {
    if (document.body.dataset.phase === phase) return;
    const [word, notice = ""] = PHASES[phase];
    document.body.dataset.phase = phase;
    byId("phase").textContent = word;
    Object.assign(byId("notice"), { textContent: notice, hidden: !notice });
    for (const controls of document.querySelectorAll("fieldset")) {
      controls.disabled = phase === "ended" || phase === "lost";
    }
  }

  function showReply({ control, text, is_error }) {
    const place = document.querySelector(`[data-reply~="${control}"]`);
    if (place) Object.assign(place, { textContent: text }).classList.toggle("bad", is_error);
    const form = formsByControl.get(control);
    if (!is_error && form && "clear" in form.dataset) form.reset();
  }

  function acknowledge() {
    if (channel) channel.drawn = received;
  }

  function show(frame) {
    if (frame.must_reload) return location.reload();
    for (const [name, html] of Object.entries(frame.panels)) {
      const panel = document.querySelector(`[data-panel="${name}"]`);
      if (panel) panel.innerHTML = html;
    }
    frame.replies.forEach(showReply);
    showPhase(frame.phase);
    byId("clock").textContent = `${frame.time_s.toFixed(1)} s`;
    if (byId("position") && !isDragging) byId("position").value = frame.time_s;
    clearTimeout(staleTimer);
    if (frame.phase !== "ended") staleTimer = setTimeout(showPhase, STALE_MS, "stale");
    received = frame.number;
    // The plots paint in the first animation frame. A hidden tab has none, but is still open.
    if (document.hidden) acknowledge();
    else requestAnimationFrame(() => requestAnimationFrame(acknowledge));
  }

  function send(control, form) {
    if (!channel) return;
    formsByControl.set(control, form);
    const fields = Object.fromEntries(new FormData(form));
    // Bokeh sends only changes, so each request needs a number of its own.
    channel.request = JSON.stringify({ number: ++requests, control, fields });
  }

  function begin(bokehChannel) {
    channel = bokehChannel;
    send("view", document.querySelector("form.view"));
    acknowledge();
  }

  function end() {
    channel = null;
    clearTimeout(staleTimer);
    if (document.body.dataset.phase !== "ended") showPhase("lost");
  }

  addEventListener("submit", (event) => {
    event.preventDefault();
    if (event.submitter) send(event.submitter.value, event.target);
  });
  addEventListener("change", ({ target: { form } }) => {
    if (form?.dataset.onChange) send(form.dataset.onChange, form);
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") byId("coil-off")?.click();
  });
  addEventListener("pointerdown", (event) => (isDragging = event.target.id === "position"));
  addEventListener("pointerup", () => (isDragging = false));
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
