// NOTE: The checks are written by scripts/update_checks.py --scrub=' : (memref|tensor|i16).*'
// RUN: tilec-opt --pass=flatten-branches %s | filecheck %s
// RUN: tilec check --target=pto %s

// CHECK-LABEL: func.func @both_regions_are_computed(
// CHECK-SAME:      %[[X:.+]]: memref<8xf32>, %[[C:[^ ,:)]+]]: i1) {
// CHECK-NEXT:    %[[V:.+]] = mem.load %[[X]]{{.*}}
// CHECK-NEXT:    %[[C1_I1:.+]] = arith.constant true
// CHECK-NEXT:    %[[V0:.+]] = arith.xori %[[C]], %[[C1_I1]] : i1
// CHECK-NEXT:    %[[E:.+]] = math.exp %[[V]]{{.*}}
// CHECK-NEXT:    %[[R:.+]] = arith.select %[[C]], %[[E]], %[[V]]{{.*}}
// CHECK-NEXT:    mem.store %[[R]], %[[X]]{{.*}}
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @both_regions_are_computed(%x: memref<8xf32>, %c: i1) {
  %v = mem.load %x : memref<8xf32> -> tensor<8xf32>
  %r = scf.if %c -> (tensor<8xf32>) {
    %e = math.exp %v : tensor<8xf32>
    scf.yield %e : tensor<8xf32>
  } else {
    scf.yield %v : tensor<8xf32>
  }
  mem.store %r, %x : tensor<8xf32>, memref<8xf32>
  return
}

// CHECK-LABEL: func.func @a_store_keeps_its_condition(
// CHECK-SAME:      %[[X:.+]]: memref<8xf32>, %[[Y:[^ ,:)]+]]: memref<8xf32>, %[[C:[^ ,:)]+]]: i1) {
// CHECK-NEXT:    %[[V:.+]] = mem.load %[[X]]{{.*}}
// CHECK-NEXT:    %[[C1_I1:.+]] = arith.constant true
// CHECK-NEXT:    %[[V0:.+]] = arith.xori %[[C]], %[[C1_I1]] : i1
// CHECK-NEXT:    scf.if %[[V0]] {
// CHECK-NEXT:      mem.store %[[V]], %[[Y]]{{.*}}
// CHECK-NEXT:    }
// CHECK-NEXT:    %[[N:.+]] = arith.negf %[[V]]{{.*}}
// CHECK-NEXT:    %[[R:.+]] = arith.select %[[C]], %[[V]], %[[N]]{{.*}}
// CHECK-NEXT:    mem.store %[[R]], %[[X]]{{.*}}
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @a_store_keeps_its_condition(%x: memref<8xf32>, %y: memref<8xf32>, %c: i1) {
  %v = mem.load %x : memref<8xf32> -> tensor<8xf32>
  %r = scf.if %c -> (tensor<8xf32>) {
    scf.yield %v : tensor<8xf32>
  } else {
    mem.store %v, %y : tensor<8xf32>, memref<8xf32>
    %n = arith.negf %v : tensor<8xf32>
    scf.yield %n : tensor<8xf32>
  }
  mem.store %r, %x : tensor<8xf32>, memref<8xf32>
  return
}

// Where the branch is not taken, the divisor is 1.
// CHECK-LABEL: func.func @a_division_cannot_trap(
// CHECK-SAME:      %[[X:.+]]: memref<8xi16>, %[[D:[^ ,:)]+]]: i16) {
// CHECK-NEXT:    %[[ZERO:.+]] = arith.constant 0{{.*}}
// CHECK-NEXT:    %[[C:.+]] = arith.cmpi ne, %[[D]], %[[ZERO]]{{.*}}
// CHECK-NEXT:    %[[V:.+]] = mem.load %[[X]]{{.*}}
// CHECK-NEXT:    %[[C1_I1:.+]] = arith.constant true
// CHECK-NEXT:    %[[V0:.+]] = arith.xori %[[C]], %[[C1_I1]] : i1
// CHECK-NEXT:    %[[DS:.+]] = array.broadcast %[[D]], %[[V]]{{.*}}
// CHECK-NEXT:    %[[C1_I16:.+]] = arith.constant 1{{.*}}
// CHECK-NEXT:    %[[V1:.+]] = array.broadcast %[[C1_I16]], %[[DS]]{{.*}}
// CHECK-NEXT:    %[[V2:.+]] = arith.select %[[C]], %[[DS]], %[[V1]]{{.*}}
// CHECK-NEXT:    %[[Q:.+]] = arith.divsi %[[V]], %[[V2]]{{.*}}
// CHECK-NEXT:    %[[R:.+]] = arith.select %[[C]], %[[Q]], %[[V]]{{.*}}
// CHECK-NEXT:    mem.store %[[R]], %[[X]]{{.*}}
// CHECK-NEXT:    return
// CHECK-NEXT:  }
func.func @a_division_cannot_trap(%x: memref<8xi16>, %d: i16) {
  %zero = arith.constant 0 : i16
  %c = arith.cmpi ne, %d, %zero : i16
  %v = mem.load %x : memref<8xi16> -> tensor<8xi16>
  %r = scf.if %c -> (tensor<8xi16>) {
    %ds = array.broadcast %d, %v : i16, tensor<8xi16> -> tensor<8xi16>
    %q = arith.divsi %v, %ds : tensor<8xi16>
    scf.yield %q : tensor<8xi16>
  } else {
    scf.yield %v : tensor<8xi16>
  }
  mem.store %r, %x : tensor<8xi16>, memref<8xi16>
  return
}
