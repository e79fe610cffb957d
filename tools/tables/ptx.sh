# shellcheck shell=bash
# PTX instructions of every kind, and kernels around them. For samples.sh and variants.sh.

# with OPERANDS OPCODE...: one line for each opcode. Results go to registers 0 to 3 of each type.
with() {
  local operands=$1 opcode
  shift
  for opcode; do echo "$opcode $operands;"; done
}

arithmetic() {
  with 'r0, r4, r5' {add,sub,min,max,div,rem,mul.hi,mul24.lo,mul24.hi}.{s32,u32} {add,sub}.sat.s32 {shl.b,shr.s,shr.u}32 \
    {bmsk.clamp,bmsk.wrap}.b32 szext.{clamp,wrap}.{s32,u32} {add,min,max}.{s16x2,u16x2} {min,max}.relu.{s32,s16x2} \
    {add,mul}{,.ftz,.sat}.f16x2 {add,mul,min,max}.bf16x2 {min,max}{,.NaN,.xorsign.abs}.f16x2 set.lt.{u32.s32,f16x2.f16x2,u32.f16x2}
  with 'r0, r4, 77' {add,min,max,div,mul.hi}.{s32,u32} bmsk.clamp.b32 szext.clamp.s32 {add,min}.s16x2
  with 'r0, r4, r5, r6' {sad,mad.hi,mad24.hi,bfe}.{s32,u32} prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16} shf.{l,r}.{wrap,clamp}.b32 \
    dp4a.{u32,s32}.{u32,s32} dp2a.{lo,hi}.u32.s32 fns.b32 slct.u32.s32 fma.rn{,.relu}.{f16x2,bf16x2} mad.hi.sat.s32 \
    v{add,sub,absdiff,min,max}{.s32.s32.s32.add,.u32.u32.u32.sat.min,2.u32.u32.u32,4.s32.s32.s32.add,4.u32.u32.u32} \
    vmad.s32.s32.s32{,.po,.sat.shr7} vset.s32.s32.lt.add vshl.u32.u32.u32.clamp.add cvt.pack.sat.{u8,s8,u4,s2}.s32.b32
  with 'r0, r4' {popc,clz,brev,not,cnot}.b32 bfind{,.shiftamt}.{s32,u32} {abs,neg}.{s32,f16x2,bf16x2} {tanh,ex2}.approx.f16x2 \
    {tanh.approx,ex2.approx.ftz}.bf16x2 cvt{,.sat}.{s8,u8,s16,u16}.{s32,u32} movmatrix.sync.aligned.m8n8.trans.b16
  with 'r0, r4, r5, r6, r7' bfi.b32
  with 'l0, l4, l5' {add,sub,min,max,div,mul.hi,mul.lo}.{s64,u64} {add,mul}.rn.f32x2
  with 'l0, l4, l5, l6' fma.rn.f32x2 mad.{lo,hi}.u64
  with 'f0, f4' {rcp,sqrt,rsqrt,sin,cos,lg2,ex2,tanh}.approx.f32 {rcp,sqrt}.{rn,rz}.f32 cvt.{rni,rzi,rmi,sat}.f32.f32
  with 'f0, f4, f5' {add,mul}{.rz,.rm.ftz,.sat}.f32 {min,max}{,.ftz,.NaN,.xorsign.abs}.f32 div.{approx,full,rz}.f32 set.lt.f32.f32 copysign.f32
  with 'f0, f4, f5, f6' {min,max}.f32 fma.{rz,rp.sat}.f32 slct.f32.f32
  with 'd0, d4' {rcp,sqrt}.rn.f64 {rcp,rsqrt}.approx.ftz.f64 cvt.{rni,rzi}.f64.f64 {abs,neg}.f64
  with 'd0, d4, d5' {add.rz,mul.rp,min,max,div.rn}.f64
  with 'r0, d4, d5' set.lt.u32.f64
  with 'p0, r4, r5' setp.lt.{s32,u32}
  with 'p0, l4, l5' setp.lt.{s64,u64}
  with 'p0|p1, r4, r5' setp.{lt,neu}.{f16x2,bf16x2}
  with 'p0, f4' testp.{finite,subnormal}.f32
}

conversions() {
  local to from
  for to in h0:{s16,u16,u8} r0:{s32,u32} l0:{s64,u64}; do
    for from in h4:{f16,bf16} f4:f32 d4:f64; do
      with "${to%:*}, ${from%:*}" "cvt.rzi.${to#*:}.${from#*:}"
      with "${from%?:*}0, ${to%?:*}4" "cvt.rn.${from#*:}.${to#*:}"
    done
  done
  with 'h0, f4' cvt.{rn,rz}{,.relu,.satfinite}.{f16,bf16}.f32
  with 'h0, d4' cvt.rn.{f16,bf16}.f64
  with 'h0, h4' cvt.rni.{f16.f16,bf16.bf16} cvt.rn.{f16.bf16,bf16.f16} {tanh,ex2}.approx.f16
  with 'f0, h4' cvt.f32.{f16,bf16}
  with 'd0, h4' cvt.f64.{f16,bf16}
  with 'r0, f4' cvt.{rna,rn,rz}.tf32.f32
  with 'r0, f4, f5' cvt.{rn,rz}{,.relu}.{f16x2,bf16x2}.f32
  with 'h0, f4, f5' cvt.rn.satfinite.{e4m3x2,e5m2x2,e2m3x2,e3m2x2}.f32 cvt.rz.ue8m0x2.f32
  with 'h0, r4' cvt.rn.satfinite.{e4m3x2,e5m2x2}.f16x2
  with 'r0, h4' cvt.rn.f16x2.{e4m3x2,e5m2x2,e2m3x2} cvt.rn.bf16x2.ue8m0x2
}

memory() {
  local space address
  for address in '[l4]' '[l5+64]' '[u]'; do
    for space in '' .global .shared .shared::cluster; do
      with "r0, $address, r5" atom"$space".{add.u32,min.s32,inc.u32,and.b32,exch.b32,add.noftz.f16x2} atom.acq_rel.sys"$space".add.u32
      with "l0, $address, l6" atom"$space".{add.u64,max.s64,exch.b64}
      with "f0, $address, f5" atom"$space".add.f32
      with "d0, $address, d5" atom"$space".add.f64
      with "r0, $address, r5, r6" atom"$space".cas.b32
      with "l0, $address, l6, l7" atom"$space".cas.b64
      with "$address, r5" red"$space".{add.u32,max.s32,or.b32,add.noftz.bf16x2} st{,.volatile,.release.gpu}"$space".b32
      with "$address, f5" red"$space".add.f32
      with "r0, $address" ld{,.volatile,.acquire.gpu}"$space".b32
    done
    with "r0, $address" ld.global{.nc,.cs,.lu,.cv,.L1::evict_last,.L2::128B,.L1::no_allocate}.b32 ldu.global.b32 ld.local.b32 \
      multimem.ld_reduce.relaxed.sys.add.{u32,f16x2} {ldmatrix.sync.aligned.m8n8.x1{,.trans}.shared.b16,ld.const.b32}
    with "{l0, l1, l2, l3}, $address" ld.global.v4.b64
    with "$address, {l4, l5, l6, l7}" st.global.v4.b64
    with "$address, {f4, f5, f6, f7}" red.global.add.v4.f32
    with "$address, r5" multimem.{st.b32,red.add.u32} st.local.b32 stmatrix.sync.aligned.m8n8.x1.shared.b16
    with "r0, $address, l6" ld.global.L2::cache_hint.b32
    with "$address" prefetch{.global.L1,.global.L2,.local.L1,.global.L2::evict_last,.tensormap} prefetchu.L1
    with "$address, 128" discard.global.L2 applypriority.global.L2::evict_normal fence.proxy.tensormap::generic.acquire.gpu
    with "[r4], $address, 16" cp.async.{ca,cg}.shared.global
    with "[r4+16], $address, 8, r5" cp.async.ca.shared.global
  done
  with 'p0, l4' isspacep.{global,shared,local,const,shared::cluster}
  with 'l0, l4' cvta{,.to}.{shared,local,const}.u64
  with 'r0, r4, r5' mapa.shared::cluster.u32
  with '' membar.{cta,gl,sys} fence.{sc,acq_rel}.{cta,cluster,gpu,sys} fence.proxy.{alias,async,async.shared::cta} \
    cp.async.{commit_group,wait_all,bulk.commit_group} fence.mbarrier_init.release.cluster
  with 1 cp.async.{wait_group,bulk.wait_group,bulk.wait_group.read}
}

textures() {
  local v='{f0, f1, f2, f3}' shape
  for shape in '1d:{f4}' '2d:{f4, f5}' '3d:{f4, f5, f6, f7}' 'a2d:{r4, f5, f6, f7}' 'cube:{f4, f5, f6, f7}'; do
    for handle in l4 u; do
      with "$v, [$handle, ${shape#*:}]" "tex.${shape%:*}.v4.f32.f32" "tld4.g.${shape%:*}.v4.f32.f32"
      with "$v, [$handle, ${shape#*:}], f7" "tex.level.${shape%:*}.v4.f32.f32" "tex.${shape%:*}.v4.f32.f32"
      with "$v, [$handle, ${shape#*:}], ${shape#*:}, ${shape#*:}" "tex.grad.${shape%:*}.v4.f32.f32"
    done
  done
  for shape in '1d:{r4}' '2d:{r4, r5}' '3d:{r4, r5, r6, r7}' 'a2d:{r4, r5, r6, r7}'; do
    for handle in l4 u; do
      with "$v, [$handle, ${shape#*:}]" "tex.${shape%:*}.v4.f32.s32"
      with "{r0}, [$handle, ${shape#*:}]" "suld.b.${shape%:*}.b32."{trap,zero}
      with "[$handle, ${shape#*:}], {r7}" sust.{b,p}".${shape%:*}.b32.trap"
      with "[$handle, ${shape#*:}], r7" sured.b.{add,min}".${shape%:*}.u32.trap"
    done
  done
  with 'r0, [l4]' txq.{width,num_samples,num_mipmap_levels}.b32 suq.width.b32
}

cooperation() {
  with 'r0, r4, r5, 31, r6' shfl.sync.{up,down,bfly,idx}.b32
  with 'r0|p0, r4, 1, r5, -1' shfl.sync.{up,idx}.b32
  with 'p0, p4, -1' vote.sync.{all,any,uni}.pred
  with 'r0, r4, -1' match.{any,all}.sync.b32 redux.sync.{add.s32,min.u32,and.b32}
  with 'f0, f4, -1' redux.sync.max{,.abs,.NaN}.f32
  with 'r0|p0, -1' elect.sync
  with r0 activemask.b32 stacksave.u32
  for barrier in 1 r4 '2, 64' 'r4, r5' '3, r5' 'r4, 64'; do
    with "$barrier" bar.{sync,arrive} barrier.{sync,arrive}
    with "r0, $barrier, p4" bar.red.popc.u32
    with "p0, $barrier, p4" bar.red.{and,or}.pred
  done
  with r4 bar.warp.sync nanosleep.u32
  with 3 nanosleep.u32 pmevent pmevent.mask
  with '' barrier.cluster.{arrive,arrive.relaxed,wait} griddepcontrol.{wait,launch_dependents} '@p4 '{trap,brkpt,exit}
  for name in clock laneid warpid smid nsmid lanemask_lt pm0 envreg3 globaltimer_lo dynamic_smem_size total_smem_size \
    clusterid.x cluster_ctarank cluster_nctarank; do with "r0, %$name" mov.u32; done
  with 'l0, %clock64' mov.u64
  with 'l0, %globaltimer' mov.u64
  for address in '[r4]' '[w]'; do
    with "$address, r5" mbarrier.{init,expect_tx,complete_tx}.shared.b64
    with "$address" {mbarrier.inval,cp.async.mbarrier.arrive{,.noinc}}.shared.b64
    with "l0, $address" mbarrier.{arrive,arrive_drop}.shared.b64
    with "l0, $address, r5" mbarrier.arrive{.noComplete,.expect_tx,}.shared.b64
    with "_, $address" mbarrier.arrive.shared::cluster.b64
    with "p0, $address, l5" mbarrier.{test,try}_wait.shared.b64
    with "p0, $address, r5" mbarrier.{test,try}_wait.parity.shared.b64
    with "$address, r5, [r6]" st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 \
      red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32
  done
}

tensors() {
  local copy=cp.async.bulk done=mbarrier::complete_tx::bytes mma=mma.sync.aligned
  local f4='{f0, f1, f2, f3}' r1='{r4}' r2='{r4, r5}' r4='{r4, r5, r6, r7}' out='{r0, r1, r2, r3}' out2='{r0, r1}'
  with '[w], [u], r5, [r6]' "$copy.shared::cluster.global.$done"
  with '[w], [u], r5, [r6], h4, l5' "$copy.shared::cluster.global.$done.multicast::cluster.L2::cache_hint"
  with '[w], [r4], r5, [r6]' "$copy.shared::cluster.shared::cta.$done"
  with '[u], [w], r5' "$copy.global.shared::cta.bulk_group" cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32
  with '[u], r5' "$copy.prefetch.L2.global"
  for shape in "1d:$r1" "2d:$r2" "4d:$r4"; do
    with "[w], [u, ${shape#*:}], [r6]" "$copy.tensor.${shape%:*}.shared::cluster.global.$done"
    with "[u, ${shape#*:}], [w]" "$copy.tensor.${shape%:*}.global.shared::cta.bulk_group" \
      "cp.reduce.async.bulk.tensor.${shape%:*}.global.shared::cta.add.bulk_group"
    with "[u, ${shape#*:}]" "$copy.prefetch.tensor.${shape%:*}.L2.global"
  done
  with "$out, $r2, $r2, $out" "$mma.m8n8k4.row.col.f16.f16.f16.f16"
  with "$f4, $r2, $r1, $f4" "$mma".m16n8k{8.row.col.f32.{f16.f16,bf16.bf16},4.row.col.f32.tf32.tf32}.f32
  with "$f4, $r4, $r2, $f4" "$mma".m16n8k{16.row.col.f32.{f16.f16,bf16.bf16},8.row.col.f32.tf32.tf32,32.row.col.f32.e4m3.e5m2}.f32 \
    "$mma.m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e3m2.f32"
  with "$out2, $r4, $r2, $out2" "$mma.m16n8k16.row.col.f16.f16.f16.f16"
  with "$out2, $r1, $r1, $out2" "$mma".m8n8k{16.row.col.s32.s8.u8.s32,32.row.col.s32.s4.u4.s32,128.row.col.s32.b1.b1.s32.xor.popc}
  with "$out, $r4, $r2, $out" "$mma".m16n8k{32.row.col.satfinite.s32.s8.s8.s32,64.row.col.s32.s4.s4.s32,256.row.col.s32.b1.b1.s32.and.popc}
  with "$f4, $r4, $r4, $f4, r7, 0" mma.sp.sync.aligned.m16n8k{32.row.col.f32.f16.f16,16.row.col.f32.tf32.tf32}.f32
  with "$out, $r4, $r4, $out, r7, 0" mma.sp.sync.aligned.m16n8k64.row.col.s32.s8.s8.s32
  with '{d0, d1}, {d4}, {d5}, {d0, d1}' "$mma.m8n8k4.row.col.f64.f64.f64.f64"
  with '{d0, d1, d2, d3}, {d4, d5}, {d6}, {d0, d1, d2, d3}' "$mma.m16n8k4.row.col.f64.f64.f64.f64"
  with "$out, [w]" tcgen05.ld.sync.aligned.{32x32b.x4,16x256b.x1}.b32
  with "[w], $r4" tcgen05.st.sync.aligned.32x32b.x4.b32
  with '[w], l4, l5, r4, p4' tcgen05.mma.cta_group::1.kind::{f16,tf32,f8f6f4,i8}
  for source in l4 '[r6]'; do
    with "[w], $source, l5, r4, [r5], [r7], p4" \
      tcgen05.mma.cta_group::1.kind::{mxf8f6f4.block_scale,mxf4.block_scale,mxf4nvf4.block_scale.scale_vec::4X}
  done
  with '[w], [r6], l5, r4, p4' tcgen05.mma.cta_group::1.kind::{f16,tf32,f8f6f4,i8}
  with '[w], l4' tcgen05.cp.cta_group::1.128x256b
  with '[w]' tcgen05.{shift.cta_group::1.down,commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64}
}

# Repeats each line with its second source, then its third, as a parameter and as a number.
vary_sources() {
  local lines number
  lines=$(cat)
  echo "$lines"
  for number in 5 6; do
    sed -nE "s/ [rf]$number\\b/ w/p; s/ [ld]$number\\b/ u/p" <<<"$lines"
    sed -nE "s/(.*) [rf]$number\\b/mov.b32 t, 0x40404040; \\1 t/p" <<<"$lines"
  done
}

# program ARCH VERSION COUNT: a kernel for each COUNT lines of input, named k and the number of its first.
# Each line gets fresh inputs and has its results stored, so that ptxas can drop none.
program() {
  awk -v arch="$1" -v version="$2" -v count="$3" '
    BEGIN {
      printf ".version %s\n.target %s\n.address_size 64\n", version, arch
      split("h:b16 r:b32 l:b64 f:f32 d:f64", types, " ")
    }
    function open_kernel(  i) {
      printf ".visible .entry k%d(.param .u64 pu, .param .u32 pw) { .reg .pred p<8>; .reg .b64 u, at; .reg .b32 w, t;", NR
      for (i = 1; i <= 5; i++) printf " .reg .%s %s<8>;", substr(types[i], 3), substr(types[i], 1, 1)
      print " ld.param.u64 u, [pu]; ld.param.u32 w, [pw]; mov.u32 t, %tid.x; mad.wide.u32 at, t, 1024, u;"
    }
    function each(first, last, opcode, predicate,  i, n, name, place) {
      for (n = first; n <= last; n++) {
        if ($0 ~ "[ {|@]p" n) printf predicate, n
        for (i = 1; i <= 5; i++) {
          name = substr(types[i], 1, 1) n
          if ($0 ~ "[ {[]" name) {
            place = "[at+" (64 * i + 8 * n) "]"
            printf "%s.volatile.global.%s %s; ", opcode, substr(types[i], 3), opcode == "ld" ? name ", " place : place ", " name
          }
        }
      }
    }
    {
      if ((NR - 1) % count == 0) open_kernel()
      each(0, 7, "ld", "ld.volatile.global.b32 t, [at]; setp.ne.b32 p%d, t, 0; ")
      printf "%s ", $0
      each(0, 3, "st", "selp.b32 t, 1, 2, p%d; st.volatile.global.b32 [at], t; ")
      print ""
      if (NR % count == 0) print "ret; }"
    }
    END { if (NR % count != 0) print "ret; }" }'
}

# compile ARCH PTXAS PTX CUBIN: ptxas names the lines that the target lacks. They are blanked until the rest compiles.
compile() {
  local arch=$1 ptxas=$2 ptx=$3 errors lines
  until errors=$("$ptxas" -w -arch "$arch" "$ptx" -o "$4" 2>&1); do
    lines=$(sed -nE 's/.*, line ([0-9]+); (error|fatal) .*/\1s|.*||/p' <<<"$errors" | sort -u)
    [[ -n $lines ]] || { echo "$arch: $errors" >&2 && return 1; }
    sed -i "$lines" "$ptx"
  done
}
