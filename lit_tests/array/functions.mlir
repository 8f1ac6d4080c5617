// The functions that a target makes of others give the simulator's values.
// RUN: tilec check %s | filecheck %s

// CHECK: circular triton ok
func.func @circular(%x: tensor<200xf32>)
    -> (tensor<200xf32>, tensor<200xf32>, tensor<200xf32>, tensor<200xf32>) {
  %tan = math.tan %x : tensor<200xf32>
  %asin = math.asin %x : tensor<200xf32>
  %acos = math.acos %x : tensor<200xf32>
  %atan = math.atan %x : tensor<200xf32>
  return %tan, %asin, %acos, %atan : tensor<200xf32>, tensor<200xf32>, tensor<200xf32>, tensor<200xf32>
}

// CHECK: hyperbolic triton ok
func.func @hyperbolic(%x: tensor<200xf32>)
    -> (tensor<200xf32>, tensor<200xf32>, tensor<200xf32>, tensor<200xf32>, tensor<200xf32>) {
  %sinh = math.sinh %x : tensor<200xf32>
  %cosh = math.cosh %x : tensor<200xf32>
  %asinh = math.asinh %x : tensor<200xf32>
  %acosh = math.acosh %x : tensor<200xf32>
  %atanh = math.atanh %x : tensor<200xf32>
  return %sinh, %cosh, %asinh, %acosh, %atanh : tensor<200xf32>, tensor<200xf32>, tensor<200xf32>, tensor<200xf32>, tensor<200xf32>
}

// CHECK: others triton ok
func.func @others(%x: tensor<200xf32>)
    -> (tensor<200xf32>, tensor<200xf32>) {
  %cbrt = math.cbrt %x : tensor<200xf32>
  %erfc = math.erfc %x : tensor<200xf32>
  return %cbrt, %erfc : tensor<200xf32>, tensor<200xf32>
}

// CHECK: angle triton ok
func.func @angle(%y: tensor<200xf32>, %x: tensor<200xf32>) -> tensor<200xf32> {
  %r = math.atan2 %y, %x : tensor<200xf32>
  return %r : tensor<200xf32>
}
