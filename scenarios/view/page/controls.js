// The buttons, lists and sliders. They show the loop's own state, so several pages stay in step.

const byId = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const short = (value) => +(+value).toPrecision(4);

export class Controls {
  constructor({ controllers, detectors, real }, send) {
    this.send = send;
    for (const [id, names] of [["controller", controllers], ["detector", detectors]]) {
      byId(id).replaceChildren(...names.map((name) => new Option(name, name)));
      byId(id).onchange = ({ target }) => send({ do: id, name: target.value });
    }
    byId("latency-note").textContent = real
      ? "On a real rig, latency_ms is only what the controller is told."
      : "latency_ms is the twin's true latency, and the controller is told it.";
    byId("reset").onclick = () => send({ do: "reset" });
    byId("pause").onclick = () => send({ do: this.state.paused ? "resume" : "pause" });
    // The second half of a double click on Stop must not start the mount again.
    byId("stop").onclick = ({ detail }) => send({ do: this.state.stopped && detail < 2 ? "start" : "stop" });
    document.onkeydown = ({ key, target, ctrlKey, metaKey }) => {
      if (key === "Escape") send({ do: "stop" });
      if (key === "p" && !ctrlKey && !metaKey && target.tagName !== "SELECT") byId("pause").click();
    };
  }

  show(state) {
    if (state.controller !== this.state?.controller) {
      byId("sliders").replaceChildren(...state.sliders.map((slider) => this.slider(slider)));
    }
    this.state = state;
    state.sliders.forEach(({ value }, i) => {
      const [output, input] = byId("sliders").children[i].children;
      output.value = short((input.value = value));
    });
    byId("controller").value = state.controller;
    byId("detector").value = state.detector;
    byId("flag").textContent = `--controller ${state.flag}`;
    byId("notice").textContent = state.notice;
    byId("pause").textContent = state.paused ? "Resume" : "Pause";
    byId("stop").textContent = state.stopped ? "Start the mount" : "Stop the mount";
    byId("stop").classList.toggle("stopped", state.stopped);
    enable(true);
  }

  slider({ name, low, high, step }) {
    const output = element("output"), label = element("label", { textContent: name });
    const input = element("input", { type: "range", name, min: low, max: high, step: step < 1 ? "any" : step });
    const rounded = () => Math.min(Math.max(short(Math.round(input.value / step) * step), low), high);
    input.oninput = () => (output.value = rounded());
    input.onchange = () => this.send({ do: "slide", name, value: rounded() });
    label.append(output, input);
    return label;
  }
}

export function enable(enabled) {
  for (const id of ["controls", "pause", "stop"]) byId(id).disabled = !enabled;
}
