using Workerd = import "/workerd/workerd.capnp";

# `workerd test` calls the worker's test(), and opens no socket.
const config :Workerd.Config = (
  services = [
    (name = "web", worker = (modules = .modules, compatibilityDate = "2025-06-01")),
    (name = "node", worker = (modules = .modules, compatibilityDate = "2026-12-01")),
  ],
);

const modules :List(Workerd.Worker.Module) = [
  (name = "worker.js", esModule = embed "worker.js"),
  (name = "face-case.js", esModule = embed "face-case.js"),
  (name = "face.tflite", data = embed "public/face.tflite"),
  (name = "weftnn", esModule = embed "node_modules/weftnn/dist/index.js"),
  (name = "weftnn/core.wasm", wasm = embed "node_modules/weftnn/dist/core.wasm"),
];
