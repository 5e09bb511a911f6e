PluginName: h3_sw_counters
ExecutablePath: launch
Description: Throughput, utilization, errors and temperature of H3P PCIe switches (Lanescope)
ExtendedDescription: |
  -i INDEX     Switches (default: all)
  -p ID...     Ports (default: all)
  -m MODULE... throughput (default), error, temperature or all
  -t TIME      Milliseconds between samples (default: 10)
  --simulate   Use simulated switches
  Example: --enable h3_sw_counters,-m,throughput,-t,500,-p,0,32
