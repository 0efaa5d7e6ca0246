#include "engine/backends/cuda/queue.h"

#include "engine/backends/cuda/gpu.h"

namespace tidemark::cuda {

// The stream does not wait for the default one, so that other threads cannot disturb a recording.
Queue::Queue()
    : stream_(create<decltype(stream_)>("cudaStreamCreateWithFlags", cudaStreamCreateWithFlags,
                                        cudaStreamNonBlocking)),
      blas_(create<decltype(blas_)>("cublasCreate", cublasCreate)),
      dnn_(create<decltype(dnn_)>("cudnnCreate", cudnnCreate)),
      staging_(stream_.get()) {
    check(cublasSetStream(blas(), stream_.get()), "cublasSetStream");
    check(cudnnSetStream(dnn(), stream_.get()), "cudnnSetStream");
}

std::shared_ptr<Queue> Queue::open() {
    const auto lock = lock_against_recording();
    check(cudaSetDevice(gpu_number), "cudaSetDevice");
    return {new Queue, [](Queue* queue) {
                const auto turn = lock_against_recording();
                Release<cudaStreamSynchronize>()(
                    queue->stream_.get());  // copies may still read the staging
                delete queue;
            }};
}

void Queue::copy(const std::byte* from, std::byte* to, Bytes size) const {
    check(cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToDevice, stream_.get()),
          "a copy on the GPU");
}

void Queue::wait() const {
    check(cudaStreamSynchronize(stream_.get()), "work on the GPU");
}

Accelerator::Replay Queue::record(const std::function<void()>& launches) const {
    using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;
    const auto lock = lock_against_recording();
    check(cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeThreadLocal),
          "cudaStreamBeginCapture");
    const auto end = [this](cudaGraph_t* graph) {
        return cudaStreamEndCapture(stream_.get(), graph);
    };
    try {
        launches();
    } catch (...) {
        // The stream is of no use until its capture ends. That fails too if the first error spoilt
        // it.
        cudaGraph_t partial = nullptr;
        const Graph discarded(end(&partial) == cudaSuccess ? partial : nullptr);
        static_cast<void>(cudaGetLastError());
        throw;
    }
    const auto graph = create<Graph>("cudaStreamEndCapture", end);
    const std::shared_ptr<CUgraphExec_st> ready =
        create<Owned<cudaGraphExec_t, cudaGraphExecDestroy>>("cudaGraphInstantiate",
                                                             cudaGraphInstantiate, graph.get(), 0);
    return [ready, stream = stream_.get()] {
        check(cudaGraphLaunch(ready.get(), stream), "cudaGraphLaunch");
    };
}

void Queue::launch(const void* entry, Index blocks, void* program) const {
    check(cudaLaunchKernel(entry, dim3(blocks), dim3(block_threads), &program, 0, stream_.get()),
          "cudaLaunchKernel");
}

std::byte* workspace_in(std::byte* room) {
    return room + (-reinterpret_cast<std::uintptr_t>(room) & (workspace_alignment - 1));
}

}  // namespace tidemark::cuda
