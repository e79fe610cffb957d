kernel void add(global const float* a, global const float* b, global float* c) {
  uint i = __builtin_amdgcn_workgroup_id_x() * 256 + __builtin_amdgcn_workitem_id_x();
  c[i] = a[i] + b[i];
}
