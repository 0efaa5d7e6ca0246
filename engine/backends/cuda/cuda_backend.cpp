#include "engine/backends/cuda/choose.h"
#include "engine/backends/cuda/gpu.h"
#include "engine/backends/cuda/kernels/updates.h"
#include "engine/backends/unfused.h"
#include "engine/support/text.h"

namespace tidemark::cuda {

namespace {

/// cuDNN, cuBLAS and kernels of our own, in one stream. Every tensor of three or more axes lies
/// channels-last, weights included.
class CudaBackend final : public Accelerator {
public:
    std::string description() const override { return gpu_.name; }
    std::string identity() const override { return gpu_.identity; }
    void adopt_thread() const override { check(cudaSetDevice(gpu_number), "cudaSetDevice"); }

    std::shared_ptr<const Accelerator> following(const KernelPolicy& policy) const override {
        auto other = std::make_shared<CudaBackend>(*this);
        other->policy_ = policy;
        return other;
    }

    Kernel choose_kernel(const Op& op, const Types& inputs) const override {
        const Request request{queue_, policy_, inputs, op.infer(inputs)};
        for (const Types* types : {&request.in, &request.out}) {
            for (const TensorType& type : *types) {
                if (type.elements() > max_elements) {
                    reject(
                        "a tensor on the GPU has at most {} elements, and {} has more; try a "
                        "smaller batch",
                        format_count(max_elements), to_string(type.shape));
                }
            }
        }
        return NativeOps::visit<Kernel>(op, [&]<class Kind>(const Kind& kind) {
            if constexpr (std::is_same_v<Kind, ops::FusedOp>) {
                return unfused_kernel(*kind.body,
                                      std::bind_front(&CudaBackend::choose_kernel, this));
            } else {
                return choose(kind, request);
            }
        });
    }

    bool has_kernel(const Op& composite) const override { return NativeOps::contains(composite); }

    Bytes available_bytes() const override { return gpu_memory().free; }
    Bytes used_bytes() const override {
        const MemoryUse memory = gpu_memory();
        return memory.total - memory.free;
    }
    DeviceMemory allocate(Bytes size) const override { return allocate_on_gpu(size); }
    void upload(const Tensor& from, std::byte* to) const override {
        queue_->staging().upload(from, to);
    }
    void download(const std::byte* from, Tensor& to) const override {
        queue_->staging().download(from, to);
    }

    void wait() const override { queue_->wait(); }
    Replay record(const std::function<void()>& launches) const override {
        return [keeps_stream = queue_, replay = queue_->record(launches)] { replay(); };
    }
    void halt_updates_unless_finite(std::byte* loss, std::byte* rates) const override {
        queue_->each(1, HaltUnlessFinite{loss, rates});
    }

private:
    Gpu gpu_ = find_gpu();
    std::shared_ptr<Queue> queue_ = Queue::open();
    KernelPolicy policy_;
};

}  // namespace

extern "C" Accelerator* tidemark_open_accelerator(std::size_t interface) {
    if (interface != module_interface) {
        throw MissingDevice("module",
                            "Tidemark's CUDA module is from another build than the program");
    }
    return new CudaBackend;
}

}  // namespace tidemark::cuda
