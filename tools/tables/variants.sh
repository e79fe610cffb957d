#!/usr/bin/env bash
# variants.sh WARPSMITH PTXAS PTX_VERSION SM...: tests core/isa/data/variants.txt against ptxas.
# Each PTX instruction is compiled for the plain chip, for `f` and for `a`. It fails if code gets `needs-variant` on the
# target that it was made for. It lists as missed what ptxas refuses for a target, though its code passes there.
set -euo pipefail
warpsmith=$1 ptxas=$2 version=$3
shift 3
# shellcheck source=tools/tables/ptx.sh
source "$(dirname "$0")/ptx.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# What the PTX ISA keeps for some variants, and its nearest relatives that it does not.
restricted() {
  local mma=mma.sync.aligned sparse=mma.sp::ordered_metadata.sync.aligned copy=cp.async.bulk.tensor
  local done=mbarrier::complete_tx::bytes f4='{f0, f1, f2, f3}' r2='{r4, r5}' r4='{r4, r5, r6, r7}' out2='{r0, r1}'
  with 'r0, f4, f5, r6' cvt.rs{,.relu}.{f16x2,bf16x2}.f32
  with 'r0, {f4, f5, f6, f7}, r6' cvt.rs.satfinite.{e4m3x4,e2m3x4}.f32
  with 'r0, f4' cvt.rn.satfinite.tf32.f32
  echo '{ .reg .b8 b; cvt.rn.satfinite.e2m1x2.f32 b, f4, f5; cvt.u32.u8 r0, b; }'
  echo '{ .reg .b8 b; cvt.u8.u32 b, r4; cvt.rn.f16x2.e2m1x2 r0, b; }'
  with 'h0, r4' cvt.rz.ue8m0x2.bf16x2
  with 'f0, f4, -1' redux.sync.max{,.abs,.NaN}.f32
  with "$out2, [r4]" ldmatrix.sync.aligned.m16n16.x1.trans.shared.{b8,b8x16.b6x16_p32,b8x16.b4x16_p64}
  with '{r0}, [r4]' ldmatrix.sync.aligned.{m8n8.x1.shared.b16,m8n16.x1.shared.b8x16.{b6x16_p32,b4x16_p64}}
  with '[r4], {r5}' stmatrix.sync.aligned.{m8n8.x1.shared.b16,m16n8.x1.trans.shared.b8}
  with 'r0, [l4]' multimem.ld_reduce.add.{f16x2,{,acc::f16.}{e4m3x4,e5m2x4}}
  with "$out2, [l4]" multimem.ld_reduce.add.v2.{e4m3x4,e5m2x4}
  with '{r0, r1, r2, r3}, [l4]' multimem.ld_reduce.min.v4.{e4m3x4,e5m2x4}
  with "$out2, $r4, $r2, $out2" "$mma".m16n8k32.row.col.{,kind::f8f6f4.}f16.e4m3.e4m3.f16
  with "$f4, $r4, $r2, $f4" "$mma".m16n8k32.row.col.kind::f8f6f4.f32.{e4m3,e2m1,e2m3,e3m2}.e4m3.f32
  with "$f4, $r4, $r4, $f4, r7, 0" "$sparse".m16n8k64.row.col.{f32.e4m3,kind::f8f6f4.f32.e2m1}.e4m3.f32
  with "$out2, $r4, $r4, $out2, r7, 0" "$sparse".m16n8k64.row.col.kind::f8f6f4.f16.e4m3.e4m3.f16
  local scales='r5, {0, 0}, r6, {0, 0}' eight=kind::mxf8f6f4.block_scale.f32.e4m3.e4m3.f32.ue8m0
  local four=(kind::mxf4{.block_scale.f32.e2m1.e2m1.f32.ue8m0,nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3})
  with "$f4, $r4, $r2, $f4, $scales" "$mma.m16n8k32.row.col.$eight" "${four[@]/#/$mma.m16n8k64.row.col.}"
  with "$f4, $r4, $r4, $f4, r7, 0, $scales" "$sparse.m16n8k64.row.col.$eight" "${four[@]/#/$sparse.m16n8k128.row.col.}"
  with "[w], [u, $r2], [r6]" "$copy.2d.shared::cluster.global.$done.cta_group::"{1,2}
  with '[w], [u, {r4, r5, r6, r7, r4}], [r6]' "$copy".2d.shared::{cta,cluster}".global.tile::gather4.$done"
  with '[w], [u, {r4, r5, r6}], [r6], {h4, h5}' "$copy".3d.shared::{cta,cluster}.global.im2col::w{,::128}".$done"
  with '[u, {r4, r5, r6, r7, r4}], [w]' "$copy.2d.global.shared::cta.tile::scatter4.bulk_group"
  with '[u, {r4, r5, r6, r7, r4}]' cp.async.bulk.prefetch.tensor.2d.L2.global.tile::gather4
  with '[u, {r4, r5, r6}], {h4, h5}' cp.async.bulk.prefetch.tensor.3d.L2.global.im2col::w{,::128}
  with '[w], [r6]' "clusterlaunchcontrol.try_cancel.async.shared::cta.$done"{,.multicast::cluster::all}.b128
  with '[w], 64, 0' st.bulk.weak.shared::cta
  with '[w], 32' tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32
  with 'w, 32' tcgen05.dealloc.cta_group::1.sync.aligned.b32
  with '' tcgen05.{relinquish_alloc_permit.cta_group::1,wait::st}.sync.aligned
  with "$out2, r2, [w]" tcgen05.ld.red.sync.aligned.32x32b.x2.min.u32
  with '[w], l4, l5, r4, p4' tcgen05.mma.ws.cta_group::1.kind::{f16,i8}
  with '[w], l4, l5, r4, p4, 3' tcgen05.mma.cta_group::1.kind::f16
  with '[w], l4, l5, [r6], r4, [r5], [r7], p4' tcgen05.mma.sp.cta_group::1.kind::{mxf8f6f4,mxf4}.block_scale
}

{ conversions && tensors && restricted; } >"$work/lines"

# flagged TARGET AS: the lines whose code for the first gets the error as the second.
flagged() {
  sed "s/^\.arch .*/.arch $2/" "$work/$1.sass" | { "$warpsmith" check - --level error || true; } 2>&1 |
    sed -nE 's/^<stdin>:([0-9]+):.*\[needs-variant\]$/\1/p' |
    awk 'FILENAME == "-" { wanted[$1]; next } $1 == ".kernel" { kernel = $2 } FNR in wanted { print substr(kernel, 2) }' \
      - "$work/$1.sass" | sort
}

show() { while read -r number; do echo "$1: $(sed -n "${number}p" "$work/lines")"; done; }

status=0
for sm; do
  for target in "sm_$sm"{,f,a}; do
    program "$target" "$version" 1 <"$work/lines" >"$work/ptx"
    compile "$target" "$ptxas" "$work/ptx" "$work/cubin"
    "$warpsmith" extract "$work/cubin" >"$work/$target.sass"
    awk '/\.entry/ { kernels++; getline; if (NF) print kernels }' "$work/ptx" | sort >"$work/$target.taken"
    flagged "$target" "$target" | show "wrongly refused on $target" | grep . && status=1
  done
  for pair in "sm_$sm sm_${sm}f" "sm_${sm}f sm_${sm}a"; do
    read -r lower higher <<<"$pair"
    comm -13 "$work/$lower.taken" "$work/$higher.taken" >"$work/restricted"
    flagged "$higher" "$lower" | comm -23 "$work/restricted" - >"$work/missed"
    show "missed on $lower" <"$work/missed"
    echo "$lower: takes $(wc -l <"$work/$lower.taken"); $(wc -l <"$work/restricted") more need $higher, of which $(wc -l <"$work/missed") are missed"
  done
done
exit "$status"
