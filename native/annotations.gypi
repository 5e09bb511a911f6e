{
  "conditions": [
    ["nvtx_include!=''", {
      "targets": [
        {
          "target_name": "annotations",
          "sources": ["nvtx/annotations.cpp"],
          "cflags_cc": ["-isystem '<(nvtx_include)'"],
          # Node unloads a worker's addons when the worker ends, but the profiler still points into this one.
          "ldflags": ["-Wl,-z,nodelete"],
          "libraries": ["-ldl"],
        },
      ],
    }],
  ],
}
