#pragma once

#include "engine/backends/accelerator.h"
#include "engine/backends/cuda/reduce_shape.h"
#include "engine/backends/cuda/staging.h"

namespace tidemark::cuda {

/// A stream, with the libraries' handles that work in it. One thread uses it at a time.
class Queue {
public:
    /// It may outlive its back end, in the kernels of a plan.
    static std::shared_ptr<Queue> open();
    Queue(const Queue&) = delete;
    Queue& operator=(const Queue&) = delete;

    cublasHandle_t blas() const { return blas_.get(); }
    cudnnHandle_t dnn() const { return dnn_.get(); }
    Staging& staging() { return staging_; }

    template <class Work>
    void each(std::int64_t count, const Work& work) const {
        launch(Each<Work>{work, static_cast<Index>(count)});
    }

    /// `scratch` has partial_bytes().
    template <class Term>
    void reduce(const ReduceShape& shape, const Term& term, std::byte* scratch) const {
        launch(Reduce<Term>{term, shape, scratch, false});
        if (shape.parts > 1) {
            ReduceShape second = reduce_shape(shape.results, shape.parts, std::min(shape.lanes, 4));
            second.parts = 1;
            launch(Reduce<Term>{term, second, scratch, true});
        }
    }

    void copy(const std::byte* from, std::byte* to, Bytes size) const;
    void wait() const;
    Accelerator::Replay record(const std::function<void()>& launches) const;

private:
    Queue();
    ~Queue() = default;

    template <class Program>
    void launch(Program program) const {
        launch(entry_point<Program>(), program.blocks(), &program);
    }
    void launch(const void* entry, Index blocks, void* program) const;

    Owned<cudaStream_t, cudaStreamDestroy> stream_;
    Owned<cublasHandle_t, cublasDestroy> blas_;
    Owned<cudnnHandle_t, cudnnDestroy> dnn_;
    Staging staging_;
};

/// Libraries want their workspace on a boundary that the plan's buffers need not be on.
constexpr Bytes workspace_alignment = 256;

constexpr Bytes room_for_workspace(Bytes size) {
    return size == 0 ? 0 : size + workspace_alignment - buffer_alignment;
}

std::byte* workspace_in(std::byte* room);

}  // namespace tidemark::cuda
