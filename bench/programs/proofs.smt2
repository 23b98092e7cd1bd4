; Asks what a verifier of programs does: each query looks for a counterexample.

; A sorting network orders five integers, and keeps their sum.
(define-sort Row () (Array Int Int))
(define-fun order ((a Row) (i Int) (j Int)) Row
  (ite (<= (select a i) (select a j)) a (store (store a i (select a j)) j (select a i))))
(define-fun network ((a Row)) Row
  (order (order (order (order (order (order (order (order (order
    a 0 1) 3 4) 2 4) 2 3) 1 4) 0 3) 0 2) 1 3) 1 2))
(define-fun sum ((a Row)) Int
  (+ (select a 0) (select a 1) (select a 2) (select a 3) (select a 4)))
(declare-const row Row)
(push)
(assert (let ((a (network row)))
  (not (<= (select a 0) (select a 1) (select a 2) (select a 3) (select a 4)))))
(check-sat)
(pop)
(push)
(assert (distinct (sum row) (sum (network row))))
(check-sat)
(pop)

; A list of sixty is its own reverse, which is false.
(declare-datatype Items ((empty) (item (first Int) (rest Items))))
(define-fun-rec size ((l Items)) Int (ite (= l empty) 0 (+ 1 (size (rest l)))))
(define-fun-rec reverse ((l Items) (done Items)) Items
  (ite (= l empty) done (reverse (rest l) (item (first l) done))))
(declare-const items Items)
(push)
(assert (= (size items) 60))
(assert (distinct (reverse items empty) items))
(check-sat)
(pop)

; A quotient and a remainder give back the dividend.
(declare-const x (_ BitVec 6))
(declare-const y (_ BitVec 6))
(push)
(assert (distinct x (bvadd (bvmul (bvudiv x y) y) (bvurem x y))))
(check-sat)
(pop)
