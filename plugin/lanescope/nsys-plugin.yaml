PluginName: lanescope
ExecutablePath: launch
Description: The PCIe fabric on one clock, from switch ports and links to the devices behind them
ExtendedDescription: |
  -s SOURCE... What to sample (default: all that are found)
  -m MODULE... Which fields (default: all)
  -t TIME      Milliseconds between samples (default: 10)
  --simulate   Use simulated switches
  It takes every sampling flag of "lanescope profile --help".
  Example: --enable lanescope,-s,h3p,net,-t,2
