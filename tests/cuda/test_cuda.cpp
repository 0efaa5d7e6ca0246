#include <QRegularExpression>
#include <QScopeGuard>
#include <QTest>
#include <future>

#include <cublas_v2.h>
#include <cudnn.h>

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/backends/module/cuda_module.h"
#include "engine/backends/reference/reference_backend.h"
#include "engine/backends/selftest/kernel_check.h"
#include "engine/ir/ops/elementwise.h"
#include "engine/ir/ops/normalization.h"
#include "engine/ir/ops/rearrange.h"
#include "engine/model/model_file.h"
#include "engine/runs/run_folder.h"
#include "engine/runs/training_run.h"
#include "engine/support/random.h"
#include "engine/support/text.h"
#include "engine/train/benchmark.h"
#include "engine/train/divergence.h"
#include "tests/cuda/fake_cuda/machine.h"
#include "tests/cuda/parity/parity.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/models.h"
#include "tests/support/program.h"
#include "tests/support/random_models.h"
#include "tests/support/suite.h"
#include "tests/support/weights.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

using fake_cuda::conditions;
using fake_cuda::counts;

Model small_model(const std::string& name, const Properties& gpu = {{"deterministic", true}}) {
    Model model = parse_model(read_model_text(project_file("tests/cuda/models/" + name + ".json")));
    model.gpu = gpu;
    return model;
}

Weights trained(const Model& model, const Backend& backend) {
    Trainer trainer({model}, nullptr, backend);
    return weights_after_steps(trainer, parity_steps);
}

std::string implementations(const Model& model, const Backend& backend) {
    return joined(compile(model, nullptr, backend).steps.front().kernels, " ",
                  [](const Kernel& kernel) { return kernel.implementation; });
}

/// The cases whose names start so and that fail, a line each.
std::string failing_cases(const Backend& backend, std::string_view start = "") {
    std::string faults;
    for (const OpCase& op_case : op_cases()) {
        if (const auto fault =
                op_case.name.starts_with(start) ? check_kernel(backend, op_case) : std::nullopt) {
            faults += "\n" + op_case.name + ": " + *fault;
        }
    }
    return faults;
}

template <class Error>
std::string message_of(const std::function<void()>& work) {
    try {
        work();
    } catch (const Error& error) {
        return error.what();
    }
    return {};
}

/// For this process and those that it starts, until it goes.
auto with_variable(const char* name, const std::string& value) {
    const auto restore = [name, before = qgetenv(name)] { qputenv(name, before); };
    qputenv(name, value.c_str());
    return qScopeGuard(restore);
}

/// The program, with the fake in that condition.
Outcome run_on_fake(std::vector<std::string> arguments, const std::string& condition = "") {
    const auto preload = with_variable("LD_PRELOAD", qgetenv("TIDEMARK_FAKE_CUDA").toStdString());
    const auto state = with_variable("FAKE_CUDA", condition);
    arguments.insert(arguments.end(), {"--device", "cuda"});
    return run_tidemark(arguments);
}

std::string faults_of_fake() {
    return joined(fake_cuda::take_faults(), "\n");
}

/// Sound calls of the libraries, for a test to spoil one thing at a time.
struct BareCalls {
    BareCalls() {
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        cudaMalloc(&memory, 64 * kibibyte);
        cudnnCreate(&dnn);
        cudnnSetStream(dnn, stream);
        cublasCreate(&blas);
        cublasSetStream(blas, stream);
        cudnnCreateTensorDescriptor(&tensor);
        cudnnCreateFilterDescriptor(&filter);
        cudnnCreateConvolutionDescriptor(&conv);
        cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NHWC, CUDNN_DATA_FLOAT, 1, 2, 4, 4);
        cudnnSetFilter4dDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NHWC, 2, 2, 3, 3);
        set_padding(1);
        x = at(0);
    }
    BareCalls(const BareCalls&) = delete;
    ~BareCalls() {
        cudnnDestroyConvolutionDescriptor(conv);
        cudnnDestroyFilterDescriptor(filter);
        cudnnDestroyTensorDescriptor(tensor);
        cublasDestroy(blas);
        cudnnDestroy(dnn);
        cudaFree(memory);
        cudaStreamDestroy(stream);
    }

    float* at(std::size_t offset) const { return static_cast<float*>(memory) + offset; }
    void set_padding(int pad) const {
        cudnnSetConvolution2dDescriptor(conv, pad, pad, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION,
                                        CUDNN_DATA_FLOAT);
    }
    void convolve() const {
        cudnnConvolutionForward(dnn, &one, tensor, x, filter, at(64), conv, algorithm, at(1024),
                                workspace_bytes, &one, tensor, at(128));
    }
    void multiply(int leading) const {
        cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 3, 3, 3, &one, at(0), leading, at(64), 3, &one,
                    at(128), 3);
    }

    cudaStream_t stream = nullptr;
    void* memory = nullptr;
    cudnnHandle_t dnn = nullptr;
    cublasHandle_t blas = nullptr;
    cudnnTensorDescriptor_t tensor = nullptr;
    cudnnFilterDescriptor_t filter = nullptr;
    cudnnConvolutionDescriptor_t conv = nullptr;
    const float* x = nullptr;
    cudnnConvolutionFwdAlgo_t algorithm = CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM;
    std::size_t workspace_bytes = 1024;
    float one = 1;
};

}  // namespace

class TestCuda : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() {
        qputenv("XDG_CACHE_HOME", (scratch_ / "cache").c_str());
        scratch_.write("data.npz", stripes_npz(50));
    }

    void init() { gpu_ = open_cuda(); }

    void cleanup() {
        gpu_.reset();
        conditions() = {};
        QCOMPARE(as_text(faults_of_fake()), "");
        QCOMPARE(counts().held, 0);
    }

    void the_fake_finds_faults_in_the_libraries_calls() {
        const auto verdict = [](const std::function<void(BareCalls&)>& spoil) {
            BareCalls calls;
            spoil(calls);
            calls.convolve();
            return faults_of_fake();
        };
        QCOMPARE(as_text(verdict([](auto& c) {
                     cublasSetWorkspace(c.blas, c.at(1024), 16 * kibibyte);
                     c.multiply(3);
                 })),
                 "");
        VERIFY_CONTAINS(verdict([](auto& c) { c.x = &c.one; }), "a host pointer");
        VERIFY_CONTAINS(verdict([](auto& c) { c.x = c.at(1); }), "not aligned to 16");
        VERIFY_CONTAINS(verdict([](auto& c) { c.x = c.at(16 * 1024 - 4); }),
                        "outside every live allocation");
        VERIFY_CONTAINS(verdict([](auto& c) { c.x = c.at(128); }), "the result overlaps an input");
        VERIFY_CONTAINS(verdict([](auto& c) { c.x = c.at(1024); }), "the workspace overlaps");
        VERIFY_CONTAINS(verdict([](auto& c) { c.workspace_bytes = 400; }),
                        "the workspace is smaller");
        VERIFY_CONTAINS(verdict([](auto& c) { c.algorithm = CUDNN_CONVOLUTION_FWD_ALGO_DIRECT; }),
                        "not supported");
        VERIFY_CONTAINS(verdict([](auto& c) { c.set_padding(0); }),
                        "not the size that cuDNN computes");
        VERIFY_CONTAINS(verdict([](auto& c) { cudnnSetConvolutionGroupCount(c.conv, 2); }),
                        "do not fit the groups");
        VERIFY_CONTAINS(verdict([](auto& c) {
                            cudnnSetTensor4dDescriptor(c.tensor, CUDNN_TENSOR_NCHW,
                                                       CUDNN_DATA_FLOAT, 1, 2, 4, 4);
                        }),
                        "packed channels-last");
        VERIFY_CONTAINS(verdict([](auto& c) { cudnnSetStream(c.dnn, nullptr); }),
                        "the default stream");
        VERIFY_CONTAINS(verdict([](auto& c) { c.multiply(3); }), "the library's own pool");
        VERIFY_CONTAINS(
            verdict([](auto& c) { cublasSetWorkspace(c.blas, c.at(16), 16 * kibibyte); }),
            "not aligned to 256");
        VERIFY_CONTAINS(verdict([](auto& c) {
                            cublasSetWorkspace(c.blas, c.at(1024), 16 * kibibyte);
                            c.multiply(2);
                        }),
                        "a leading dimension");
        VERIFY_CONTAINS(verdict([](auto& c) {
                            cudaMemcpyAsync(c.memory, &c.one, 4, cudaMemcpyHostToDevice, c.stream);
                        }),
                        "not pinned");
    }

    void the_fake_finds_faults_in_kernels_and_recordings() {
        const Launch fill = gpu_->choose_kernel(ops::Fill{{64}, 1}, {}).build();
        const auto fill_at = [&](std::byte* address) { fill({{}, std::span(&address, 1)}); };
        const auto verdict = [](const std::function<void()>& work) {
            return message_of<std::runtime_error>(work).empty() ? "no error" : faults_of_fake();
        };
        Tensor host(TensorType{{64}});
        DeviceMemory memory = gpu_->allocate(host.type().bytes());
        VERIFY_CONTAINS(verdict([&] {
                            fill_at(host.bytes().data());
                            gpu_->wait();
                        }),
                        "a host pointer");
        VERIFY_CONTAINS(verdict([&] {
                            fill_at(memory.get() + 4);
                            gpu_->wait();
                        }),
                        "outside every live allocation");
        VERIFY_CONTAINS(verdict([&] { gpu_->record([&] { gpu_->download(memory.get(), host); }); }),
                        "waited for during its capture");
        VERIFY_CONTAINS(verdict([&] { gpu_->record([&] { gpu_->allocate(64); }); }),
                        "not allowed during a capture");
        // After all that the stream still works, and a recording keeps its addresses.
        const Accelerator::Replay replay = gpu_->record([&] { fill_at(memory.get()); });
        replay();
        gpu_->download(memory.get(), host);
        QCOMPARE(host.floats().back(), 1);
        memory.reset();
        VERIFY_CONTAINS(verdict([&] {
                            replay();
                            gpu_->wait();
                        }),
                        "outside every live allocation");
    }

    void every_op_matches_the_reference() {
        QCOMPARE(as_text(failing_cases(*gpu_)), "");
        conditions().declines_convolutions = true;
        QCOMPARE(as_text(failing_cases(*gpu_, "conv")), "");
        VERIFY_CONTAINS(implementations(small_model("image"), *gpu_), "cuda:direct");
        for (const std::string& name : fake_cuda::unused_kernels()) {
            VERIFY_CONTAINS(name, "HaltUnlessFinite");  // which is no op
        }
    }

    void long_sums_and_many_classes_match_the_reference() {
        Random random(0, "long sums");
        const auto noise = [&](const Shape& shape, float low, float high) {
            Tensor tensor(TensorType{shape});
            std::ranges::generate(tensor.floats(), [&] { return random.uniform(low, high); });
            return tensor;
        };
        const Tensor weights = noise({700}, 0.5f, 2);
        const ops::CrossEntropy loss{0.1f, {weights.floats().begin(), weights.floats().end()}};
        Tensor labels({{2}, DType::i32});
        labels.integers().back() = 650;
        for (const OpCase& op_case : std::vector<OpCase>{
                 {"a mean far from zero, over several uploads",
                  ops::BatchNorm{},
                  {noise({2, 3, 150'001}, 20, 22), noise({3}, 1, 2), noise({3}, 1, 2)}},
                 {"weights in several launches", loss, {noise({2, 700}, -4, 4), labels}},
                 {"a long broadcast", ops::ReduceSum{{2, 3, 1}}, {noise({2, 3, 9000}, 0, 1)}}}) {
            QCOMPARE(as_text(check_kernel(*gpu_, op_case).value_or(op_case.name)),
                     as_text(op_case.name));
        }
    }

    void training_follows_the_reference() {
        for (const char* name : {"image", "volume", "sequence", "scan", "transformer", "flow"}) {
            const Model model = small_model(name, {});
            const double error = parity_error(model, *gpu_);
            QVERIFY2(error < parity_tolerance, qPrintable(QString("%1: %2").arg(name).arg(error)));
            QVERIFY(implementations(model, *gpu_).find("direct") == std::string::npos);
        }
        const ReferenceBackend reference;
        for (std::uint64_t seed = 0; seed < 10; ++seed) {
            const Model model = random_model(seed);
            const double error =
                update_error(weights_after(model, *gpu_, 1), weights_after(model, reference, 1),
                             weights_after(model, reference, 0));
            QVERIFY2(error < 1e-4, qPrintable(QString("seed %1: %2").arg(seed).arg(error)));
        }
    }

    void a_step_is_one_replay_and_one_wait_in_the_planned_memory() {
        Trainer trainer({small_model("volume")}, nullptr, *gpu_);
        const Batch batch = random_batch(trainer.plan(), 0);
        const StepReport first = trainer.train(batch, 1);
        trainer.train(batch, 1);
        const fake_cuda::Counts before = counts();
        const StepReport third = trainer.train(batch, 1);
        QCOMPARE(counts().launches, before.launches);
        QCOMPARE(counts().recordings, before.recordings);
        QCOMPARE(counts().replays, before.replays + 1);
        QCOMPARE(counts().waits, before.waits + 1);
        QCOMPARE(third.allocations, 0);
        QCOMPARE(third.requested_bytes, first.requested_bytes);
        QCOMPARE(third.occupied_bytes, first.occupied_bytes);
        QCOMPARE(gpu_->used_bytes(), trainer.plan().peak_bytes + third.driver_bytes);
        QCOMPARE(third.driver_bytes, conditions().driver_memory);
        const StepReport watched = trainer.train(batch, 1, {.block = "norm"});
        QVERIFY(watched.view && watched.block_milliseconds.contains("norm"));
        QCOMPARE(counts().replays, before.replays + 1);
    }

    void replays_equal_plain_launches_wherever_the_buffers_live() {
        Model model = small_model("image");
        const Weights expected = trained(model, *gpu_);
        model.memory["buffers"] = "fresh";
        const std::int64_t replays = counts().replays;
        QVERIFY(trained(model, *gpu_) == expected);
        QCOMPARE(counts().replays, replays);

        model.memory["buffers"] = "cached";
        const RunConfig config{.model = model, .pool = std::make_shared<DevicePool>()};
        const CpuBackend cpu(1);
        Trainer(config, nullptr, cpu).train(random_batch(compile(model, nullptr, cpu), 0), 1);
        QVERIFY(config.pool->cached_bytes() > 0);  // on the host, where the GPU cannot use it
        Trainer trainer(config, nullptr, *gpu_);
        weights_after_steps(trainer, 2);
        config.pool->clear_cache();
        QVERIFY(weights_after_steps(trainer, parity_steps - 2) == expected);
        QCOMPARE(counts().replays, replays + parity_steps - 1);
    }

    void other_threads_do_not_spoil_a_recording() {
        std::future<void> planner;
        gpu_->record([&] {
            planner = std::async(std::launch::async, [] { open_cuda()->allocate(64); });
            planner.wait_for(std::chrono::milliseconds(200));
        });
        planner.get();
        QCOMPARE(as_text(faults_of_fake()), "");
    }

    void a_replayed_step_that_diverges_names_its_block_and_moves_no_weight() {
        for (const char* name : {"volume", "sequence"}) {
            Trainer trainer({small_model(name)}, nullptr, *gpu_);
            const Weights before = weights_after_steps(trainer, 3);
            const Batch sound = random_batch(trainer.plan(), 0);
            const Batch spoilt{sound.samples, [&](std::int64_t first, NamedTensors& rows) {
                                   sound.read(first, rows);
                                   rows.at("x").floats().back() = NAN;
                               }};
            const std::int64_t replays = counts().replays;
            VERIFY_CONTAINS(
                message_of<Divergence>([&] { trainer.train(spoilt, 1); }),
                fmt::format("at step 4: block '{}': NaN or infinity first appeared in its output",
                            small_model(name).graph.nodes[1].id));
            QCOMPARE(counts().replays, replays + 1);
            QVERIFY(weights_after_steps(trainer, 0) == before);
            trainer.save_checkpoint(scratch_ / "checkpoint",
                                    "");  // which throws if any state is NaN
            QVERIFY(weights_after_steps(trainer, 1) != before);
        }
    }

    void tf32_and_determinism_are_as_the_model_says() {
        conditions().offers_winograd = true;
        const Model loose = small_model("image", {});
        QVERIFY(trained(loose, *gpu_) != trained(loose, *gpu_));
        QVERIFY(implementations(loose, *gpu_).find("winograd") == std::string::npos);
        QVERIFY(trained(small_model("image"), *gpu_) == trained(small_model("image"), *gpu_));
        const Model fast = small_model("image", {{"tf32", true}});
        VERIFY_CONTAINS(implementations(fast, *gpu_), "cudnn:winograd_nonfused:tf32");
        const auto rounding = gpu_->following({.tf32 = true});
        VERIFY_CONTAINS(failing_cases(*rounding, "matmul"), "is off by");
        VERIFY_CONTAINS(failing_cases(*rounding, "conv_weight_grad "), "is off by");
        QVERIFY(parity_error(fast, *gpu_) < 0.05);
    }

    void an_algorithm_can_be_pinned() {
        VERIFY_CONTAINS(implementations(small_model("image"), *gpu_),
                        "cudnn:implicit_precomp_gemm");
        const Model pinned = small_model("image", {{"forward_algorithm", "implicit_gemm"},
                                                   {"data_algorithm", "algo_0"},
                                                   {"filter_algorithm", "algo_0"}});
        QVERIFY(!as_text(implementations(pinned, *gpu_))
                     .contains(QRegularExpression("precomp|algo_1")));
        QVERIFY(parity_error(pinned, *gpu_) < parity_tolerance);
        VERIFY_REJECTS(
            compile(small_model("image", {{"forward_algorithm", "fft"}}), nullptr, *gpu_),
            "block 'stem': cuDNN cannot do this convolution with the forward_algorithm 'fft'");
        VERIFY_REJECTS(
            compile(small_model("image", {{"data_algorithm", "algo_0"}, {"deterministic", true}}),
                    nullptr, *gpu_),
            "'algo_0' is not deterministic");
    }

    void a_budget_lowers_the_workspace_when_recomputing_is_not_enough() {
        conditions().workspace_factor = 20;
        Model model = workload("small-cnn");
        const Bytes modest = compile(model, nullptr, *gpu_).peak_bytes;
        model.gpu["workspace"] = "any";
        Bytes last = compile(model, nullptr, *gpu_).peak_bytes;
        QVERIFY(last > 2 * modest);
        for (Bytes budget = last; budget > modest / 4; budget = budget * 9 / 10) {
            model.memory["budget"] = budget;
            const Bytes peak = compile(model, nullptr, *gpu_).peak_bytes;
            QVERIFY(peak <= std::exchange(last, peak));
            QVERIFY(peak <= budget || budget < modest);
        }
        QVERIFY(last <= modest);
    }

    void a_tensor_too_large_for_the_kernels_is_refused() {
        VERIFY_REJECTS(gpu_->choose_kernel(ops::Fill{{65'536, 65'536}}, {}),
                       "at most 2,000,000,000 elements");
    }

    void running_out_of_memory_loses_no_run() {
        struct Hog : RunObserver {
            void stepped(const StepReport& report) override {
                if (report.step == 7) {
                    conditions().memory = conditions().driver_memory;
                }
            }
        } hog;
        const Model model =
            anchored(parse_model(stripes("'memory': {'buffers': 'fresh'}")), scratch_ / "");
        TrainingJob job{.config = RunConfig{model},
                        .source = format_model(model),
                        .data = std::make_shared<Dataset>(load_dataset(DataSettings(model))),
                        .folder = scratch_ / "hogged"};
        const std::string message =
            message_of<OutOfDeviceMemory>([&] { run_training(job, *gpu_, hog); });
        VERIFY_CONTAINS(message, "the GPU is out of memory");
        VERIFY_CONTAINS(message, "hogged is kept as it was after step 5");
        job.resumes = true;
        RunObserver silent;
        VERIFY_REJECTS(run_training(job, *gpu_, silent), "but only 0 B of memory is available");
        conditions() = {};
        QCOMPARE(run_training(job, *gpu_, silent).last.step, 15);
        job.resumes = false;
        job.folder = scratch_ / "undisturbed";
        run_training(job, *gpu_, silent);
        QVERIFY(weights_of("hogged") == weights_of("undisturbed"));
    }

    void a_run_moves_between_the_devices() {
        const std::string model = scratch_.write("m.json", stripes("'memory': {}"));
        const std::string run = scratch_ / "moved";
        json_of({"train", model, "--out", scratch_ / "start", "--steps", "0"});
        const Json expected = json_of({"train", model, "--out", scratch_ / "on-cpu"});
        json_of({"train", model, "--out", run, "--steps", "3"});
        const Outcome middle = run_on_fake({"train", run, "--resume", "--steps", "12", "--json"});
        QVERIFY2(middle.status == 0, middle.err.c_str());
        const Json report = Json::parse(middle.out);
        QVERIFY(report.at("driver_bytes") == conditions().driver_memory);
        QVERIFY(report.at("measured_peak_bytes") == report.at("planned_peak_bytes"));
        QVERIFY(Json::parse(run_on_fake({"plan", model, "--json"}).out).at("peak_bytes") ==
                report.at("planned_peak_bytes"));
        json_of({"train", run, "--resume"});
        QVERIFY(update_error(weights_of("moved"), weights_of("on-cpu"), weights_of("start")) <
                1e-4);
        const double loss = Json::parse(run_on_fake({"eval", run, "--json"}).out).at("loss");
        QVERIFY(std::abs(loss / expected.at("validation").at("loss").get<double>() - 1) < 1e-4);
    }

    void a_gpu_is_tested_once_and_one_that_fails_trains_nothing() {
        const auto cache = with_variable("XDG_CACHE_HOME", scratch_ / "another cache");
        const std::string model = scratch_.write("m.json", stripes("'memory': {}"));
        const Outcome refused =
            run_on_fake({"train", model, "--out", scratch_ / "refused"}, "wrong-products");
        QCOMPARE(refused.status, 1);
        VERIFY_CONTAINS(refused.err, "fails its self-test");
        VERIFY_CONTAINS(refused.err, "matmul");
        QVERIFY(!std::filesystem::exists(scratch_ / "refused"));
        const auto launches_to_start = [&] {
            const std::int64_t before = counts().launches;
            const Trainer trainer({small_model("image")}, nullptr, *gpu_);
            return counts().launches - before;
        };
        QVERIFY(launches_to_start() > 100);
        QCOMPARE(launches_to_start(), 0);
    }

    void the_program_says_what_is_missing() {
        for (const auto& [condition, words] : {std::pair{"no-gpu", "finds no GPU"},
                                               {"old-gpu", "compute capability 6.1"},
                                               {"old-driver", "is for CUDA 11.8"}}) {
            const Outcome outcome = run_on_fake({"selftest"}, condition);
            QCOMPARE(outcome.status, 2);
            VERIFY_CONTAINS(outcome.err, words);
        }
        conditions().driver_version = 0;
        VERIFY_REJECTS(open_cuda(), "no NVIDIA driver is installed");
        // A module that asks for a cuDNN which no machine has.
        std::string module = contents(qgetenv("TIDEMARK_CUDA_MODULE").toStdString());
        module.replace(module.find("libcudnn.so.9"), 13, "libcudnn.so.0");
        for (const auto& [file, words] :
             {std::pair{scratch_.write("needy.so", module),
                        "NVIDIA's libraries cannot be loaded (libcudnn.so.0"},
              {scratch_.write("junk.so", "junk"), "module cannot be loaded"},
              {scratch_ / "absent.so", "module is not at"}}) {
            const auto named = with_variable("TIDEMARK_CUDA_MODULE", file);
            VERIFY_CONTAINS(complaint({"selftest", "--device", "cuda"}), words);
        }
    }

    void the_program_finds_the_module_and_links_no_nvidia_library() {
        const auto unnamed = with_variable("TIDEMARK_CUDA_MODULE", "");
        VERIFY_CONTAINS(run_on_fake({"plan", project_file("resources/workloads/mlp.json")}).out,
                        "on fake CUDA GPU");
        const auto listing = with_variable("LD_TRACE_LOADED_OBJECTS", "1");
        const QString libraries = as_text(run_tidemark({}).out);
        VERIFY_CONTAINS(libraries, "libstdc++");
        QVERIFY(!libraries.contains(QRegularExpression("libcu(da|blas|dnn)")));
    }

private:
    /// Five steps an epoch, of which the last is short.
    static std::string stripes(const std::string& more) {
        return stripes_model(
            "'data': {'path': 'data.npz'}, 'gpu': {'deterministic': true}, 'training': {'batch': "
            "10, 'epochs': 3, 'optimizer': 'sgd', 'lr': 0.01, 'momentum': 0.9}, " +
            more);
    }

    Weights weights_of(std::string_view run) const {
        return load_safetensors(RunFolder::weights_in(scratch_ / run));
    }

    Scratch scratch_;
    std::unique_ptr<Accelerator> gpu_;
};

TIDEMARK_SUITE(cuda, TestCuda)
#include "test_cuda.moc"
