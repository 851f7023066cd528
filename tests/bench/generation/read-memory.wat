;; Reads memory as fast as one core can, which is the least that a step of a language model can take.
(module
  (import "env" "memory" (memory 1))
  ;; Reads four parts side by side, which hides more of memory's delay than one. `part` is a multiple of 32 bytes.
  (func (export "read") (param $part i32) (result i32)
    (local $at i32) (local $turns i32) (local $next i32) (local $bits v128)
    (loop $line
      (local.set $next (local.get $at))
      (local.set $turns (i32.const 4))
      (loop $parts
        (local.set $bits
          (v128.or (local.get $bits) (v128.or (v128.load (local.get $next)) (v128.load offset=16 (local.get $next)))))
        (local.set $next (i32.add (local.get $next) (local.get $part)))
        (br_if $parts (local.tee $turns (i32.sub (local.get $turns) (i32.const 1)))))
      (br_if $line (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 32))) (local.get $part))))
    (v128.any_true (local.get $bits))))
