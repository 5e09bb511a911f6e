// What NVIDIA's GPM measures. Under MIG each has a series for each GPU instance.

import type { Field } from '../../../model/field.js';
import { gpuField } from './define-field.js';

const activity = (name: string, what: string, dcgm: string, hidden?: true): Field =>
  gpuField(`gpu_${name}_ratio`, 'ratio', 'utilization', `${what}, over the latest second. Needs Hopper or later.`, {
    by: ['gpu_instance'],
    dcgm: [`PROF_${dcgm}`],
    hidden,
  });

export const ACTIVITY_FIELDS = {
  engine: activity(
    'engine_activity',
    'Share of the time in which the graphics or compute engine had work',
    'GR_ENGINE_ACTIVE',
  ),
  sm: activity('sm_activity', 'Share of the SMs that had work', 'SM_ACTIVE'),
  occupancy: activity('sm_occupancy', 'Active warps, as a share of the most that the SMs can hold', 'SM_OCCUPANCY'),
  tensor: activity('tensor_activity', "Share of the time in which the SMs' tensor cores worked", 'PIPE_TENSOR_ACTIVE'),
  dram: activity('dram_activity', "Share of the memory's bandwidth that was used", 'DRAM_ACTIVE'),
  fp64: activity(
    'fp64_activity',
    'Share of the time in which the SMs did FP64 outside tensor cores',
    'PIPE_FP64_ACTIVE',
    true,
  ),
  fp32: activity(
    'fp32_activity',
    'Share of the time in which the SMs did FP32 outside tensor cores',
    'PIPE_FP32_ACTIVE',
    true,
  ),
  fp16: activity(
    'fp16_activity',
    'Share of the time in which the SMs did FP16 outside tensor cores',
    'PIPE_FP16_ACTIVE',
    true,
  ),
};
