#pragma once

#include "engine/backends/cuda/queue.h"
#include "engine/ir/ops/linear.h"

namespace tidemark::cuda {

/// A product of row-major matrices, by cuBLAS.
class Product {
public:
    /// The result is [rows, columns].
    Product(ops::MatMul op, Index rows, Index inner, Index columns, const KernelPolicy& policy);

    Bytes scratch_bytes() const { return room_for_workspace(workspace_bytes_); }
    const char* implementation() const { return tf32_ ? "cublas:tf32" : "cublas"; }
    void run(const Queue& on, const std::byte* a, const std::byte* b, std::byte* y,
             std::byte* scratch, bool adds = false) const;

private:
    ops::MatMul op_;
    Index rows_;
    Index inner_;
    Index columns_;
    bool tf32_;
    /// The least with which cuBLAS promises not to fail.
    Bytes workspace_bytes_ = 16 * kibibyte;
};

}  // namespace tidemark::cuda
