#include <atomic>
#include <cstddef>
#include <cstring>

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/support/system_memory.h"
#include "engine/train/benchmark.h"
#include "tests/support/checks.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;

// The engine's own count could miss what a library takes behind its back, so this suite stands in
// for the C library's allocator.

namespace {

std::atomic<std::size_t>& largest_request() {
    static std::atomic<std::size_t> largest;
    return largest;
}

std::size_t noted(std::size_t size) {
    for (std::size_t seen = largest_request();
         seen < size && !largest_request().compare_exchange_weak(seen, size);) {
    }
    return size;
}

/// Four of these are a NaN that no kernel makes.
constexpr std::byte unwritten{0xff};

/// In whole pages.
Bytes unwritten_bytes(std::span<const std::byte> memory) {
    const std::vector<std::byte> page(4096, unwritten);
    Bytes total = 0;
    for (; memory.size() >= page.size(); memory = memory.subspan(page.size())) {
        total += std::memcmp(memory.data(), page.data(), page.size()) == 0 ? std::ssize(page) : 0;
    }
    return total;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-*): these are glibc's names
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept {
    return __libc_malloc(noted(size));
}

void* calloc(std::size_t count, std::size_t size) noexcept {
    return __libc_calloc(1, noted(count * size));
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
    return __libc_memalign(alignment, noted(size));
}

int posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept {
    *memory = aligned_alloc(alignment, size);
    return *memory == nullptr ? ENOMEM : 0;
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-*)

class TestAllocations : public QObject {
    Q_OBJECT

private slots:
    void a_step_takes_nothing_of_a_tensors_size_from_the_heap_data() {
        QTest::addColumn<QString>("name");
        for (const char* name : {"lstm-2d", "mixer-7x7", "mlp", "mobilenet", "resnet-32",
                                 "revnet-deep", "small-cnn", "unet-3d"}) {
            QTest::newRow(name) << name;
        }
    }

    void a_step_takes_nothing_of_a_tensors_size_from_the_heap() {
        QFETCH(const QString, name);
        const CpuBackend cpu;
        largest_request() = 0;
        Trainer trainer({workload(name.toStdString())}, nullptr, cpu);
        QVERIFY2(largest_request() > 8192, "the stand-in saw nothing of the set-up");
        const Batch batch = random_batch(trainer.plan(), 0);
        trainer.train(batch, 1);
        largest_request() = 0;
        const StepReport report = trainer.train(batch, 1);
        const std::size_t largest = largest_request();
        QVERIFY2(largest <= 8192, qPrintable(QString("%1 bytes").arg(largest)));
        QCOMPARE(report.allocations, 0);
    }

    void the_plan_is_what_kernels_write_and_the_process_holds_data() {
        a_step_takes_nothing_of_a_tensors_size_from_the_heap_data();
    }

    // The allocator only repeats the size that it was asked for, so this looks at the memory
    // itself.
    void the_plan_is_what_kernels_write_and_the_process_holds() {
        QFETCH(const QString, name);
        const CpuBackend cpu(2);
        std::optional<Trainer> trainer(std::in_place, RunConfig{workload(name.toStdString())},
                                       nullptr, cpu);
        const Bytes planned = trainer->plan().peak_bytes;
        const Batch batch = random_batch(trainer->plan(), 0);
        const std::span transient(trainer->session().arena(), trainer->plan().arena_bytes);
        std::memset(transient.data(), std::to_integer<int>(unwritten), transient.size());
        trainer->train(batch, 1);
        const Bytes idle = unwritten_bytes(transient);
        QVERIFY2(idle < planned * 3 / 100,
                 qPrintable(QString("%1 of %2 bytes").arg(idle).arg(planned)));

        const Bytes with_arena = resident_memory();
        trainer.reset();
        const Bytes released = with_arena - resident_memory();
        QVERIFY2(std::abs(released - planned) < planned / 100 + 2 * mebibyte,
                 qPrintable(QString("%1 for %2 bytes").arg(released).arg(planned)));
    }

    void the_allocator_meters_what_it_holds() {
        const CpuBackend cpu;
        Allocator allocator;
        const DeviceMemory kept = allocator.allocate(cpu, 128);
        allocator.allocate(cpu, 256);
        QCOMPARE(allocator.held_bytes(), 128);
        QCOMPARE(allocator.peak_bytes(), 384);
        QCOMPARE(allocator.allocations(), 2);
    }
};

TIDEMARK_SUITE(allocations, TestAllocations)
#include "test_allocations.moc"
