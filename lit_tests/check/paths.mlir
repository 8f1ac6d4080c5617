// RUN: tilec check --target=pto %s | filecheck %s
// RUN: tilec check --target=pto --entry=second_trip --arg=rand --arg=zeros --arg=1 %s | filecheck %s --check-prefix=GIVEN

!t = !tile.buf<64xf32, ub>

// CHECK-LABEL: Arguments of @second_trip
// CHECK:         then with %n = 192
// GIVEN: second_trip as written ok never ran a second trip of the loop at line 13
func.func @second_trip(%x: memref<1024xf32>, %y: memref<1024xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %b = tile.alloc : !t
  scf.for %i = %c0 to %n step %c64 {
    tile.load %x[%i], %b : memref<1024xf32>, !t
    tile.store %b, %y[%i] : !t, memref<1024xf32>
  }
  return
}

// CHECK-LABEL: Arguments of @two_conditions
// CHECK:         then with %a = 37, %b = 500
func.func @two_conditions(%x: memref<64xf32>, %a: i32, %b: i32) {
  %c37 = arith.constant 37 : i32
  %c500 = arith.constant 500 : i32
  %p = arith.cmpi eq, %a, %c37 : i32
  %q = arith.cmpi eq, %b, %c500 : i32
  %both = arith.andi %p, %q : i1
  scf.if %both {
    func.call @clear(%x) : (memref<64xf32>) -> ()
  }
  return
}

// CHECK-LABEL: Arguments of @float_and_flag
// CHECK:         then with %flag = 0
// CHECK:         then with %flag = 0, %alpha = -10000.0
func.func @float_and_flag(%x: memref<64xf32>, %flag: i1, %alpha: f32) {
  %limit = arith.constant -7.0 : f32
  scf.if %flag {
  } else {
    %low = arith.cmpf olt, %alpha, %limit : f32
    scf.if %low {
      func.call @clear(%x) : (memref<64xf32>) -> ()
    }
  }
  return
}

// CHECK-LABEL: Arguments of @branch_in_a_callee
// CHECK:         then with %mode = 11
func.func @branch_in_a_callee(%x: memref<64xf32>, %mode: index) {
  func.call @clear_if_11(%x, %mode) : (memref<64xf32>, index) -> ()
  return
}

func.func @impossible(%x: memref<64xf32>, %n: index) {
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %rest = arith.remui %n, %c2 : index
  %never = arith.cmpi eq, %rest, %c5 : index
  scf.if %never {
    func.call @clear(%x) : (memref<64xf32>) -> ()
  }
  return
}

// The second trip reads past %x, which is the fault of the made-up %n.
func.func @out_of_range(%x: memref<64xf32>, %y: memref<1024xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %b = tile.alloc : !t
  scf.for %i = %c0 to %n step %c64 {
    tile.load %x[%i], %b : memref<64xf32>, !t
    tile.store %b, %y[%i] : !t, memref<1024xf32>
  }
  return
}

// CHECK-LABEL: file kernel target result detail
// CHECK-NEXT:  second_trip as written ok{{$}}
// CHECK-NEXT:  second_trip pto ok{{$}}
// CHECK-NEXT:  two_conditions as written ok{{$}}
// CHECK:       float_and_flag as written ok{{$}}
// CHECK:       branch_in_a_callee as written ok{{$}}
// CHECK:       impossible as written ok it wrote nothing to compare; never ran the 'then' branch at line 61
// CHECK:       out_of_range as written ok never ran a second trip of the loop at line 72 (with %n = 192, line 74 traps)

func.func private @clear_if_11(%x: memref<64xf32>, %mode: index) {
  %c11 = arith.constant 11 : index
  %is = arith.cmpi eq, %mode, %c11 : index
  scf.if %is {
    func.call @clear(%x) : (memref<64xf32>) -> ()
  }
  return
}

func.func private @clear(%x: memref<64xf32>) {
  %zero = arith.constant 0.0 : f32
  %b = tile.alloc : !t
  tile.fill ins(%zero : f32) outs(%b : !t)
  tile.store %b, %x[0] : !t, memref<64xf32>
  return
}
