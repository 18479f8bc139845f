// The socket. An update is a message of JSON and then a JPEG, and the next comes only when asked for.

import { CameraView } from "./camera.js";
import { Charts } from "./charts.js";
import { Controls, enable } from "./controls.js";
import { WorldView } from "./world.js";

const byId = (id) => document.getElementById(id);
const socket = new WebSocket(`ws://${location.host}/live?key=${encodeURIComponent(location.hash.slice(1))}`);
const send = (request) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(request));
let camera, world, charts, controls, real, update, ended;

socket.onmessage = async ({ data }) => {
  if (data instanceof Blob) return show(await createImageBitmap(data));
  const message = JSON.parse(data);
  if (message.greeting) begin(message.greeting);
  if (message.state) controls.show(message.state);
  update = message.update ?? update;
  ended = message.ended;
  if (message.state) describe();
};

socket.onclose = ({ reason }) => {
  const lost = "the connection was lost or refused, and the mount may still be moving; reload to try again";
  byId("notice").textContent = ended ? `The run has ended: ${ended}.` : `Not connected: ${reason || lost}.`;
  enable(false);
};

function begin(greeting) {
  real = greeting.real;
  byId("title").textContent = greeting.title;
  camera = new CameraView(byId("camera"), greeting.camera, (at) => send({ do: "select", at }));
  world = new WorldView(byId("world"), greeting);
  const canvases = { error: byId("error"), pulse: byId("pulse"), k: byId("k") };
  charts = new Charts(canvases, greeting.colours, greeting.plotted_s);
  controls = new Controls(greeting, send);
  window.onresize = draw;
  send({ do: "next" });
}

function show(picture) {
  camera.show(picture, update.subject);
  world.show(update.poses);
  charts.add(update.samples);
  // A hidden tab gets no animation frames, and so asks for nothing.
  requestAnimationFrame(() => {
    send({ do: "next" });
    draw();
    describe();
  });
}

function draw() {
  for (const view of [camera, world, charts]) view.draw();
}

function describe() {
  if (!charts.samples.length) return;
  const { subject, searching, poses } = update, { paused, stopped } = controls.state;
  const sight = subject ? `Following: ${subject.label}` : searching ? "Searching" : "No subject in sight";
  byId("status").textContent = [paused && "Paused", stopped && "Mount stopped", sight].filter(Boolean).join(". ");
  const [pan, tilt] = poses.angles_deg.map((angle) => angle.toFixed(1));
  const caveat = real ? "as commanded; the subject's range is not known" : "1 m grid; small things are enlarged";
  byId("angles").textContent = `Pan ${pan}°, tilt ${tilt}° (${caveat})`;
  byId("rms").textContent = charts.rmsError === null ? "" : `RMS ${charts.rmsError.toFixed(2)}° as plotted`;
}
