#include <QTest>

#include <malloc.h>

#include "engine/runs/run_record.h"
#include "engine/support/system_memory.h"
#include "tests/support/checks.h"
#include "tests/support/suite.h"
#include "tests/ui/driver.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

/// What the process holds.
struct Holdings {
    Bytes heap = 0;
    Bytes resident = 0;
    std::ptrdiff_t files = 0;
    std::ptrdiff_t threads = 0;
};

Holdings holdings() {
    const auto entries = [](const char* folder) {
        return std::distance(std::filesystem::directory_iterator(folder), {});
    };
    const struct mallinfo2 heap = ::mallinfo2();
    return {static_cast<Bytes>(heap.uordblks + heap.hblkhd), resident_memory(),
            entries("/proc/self/fd"), entries("/proc/self/task")};
}

void check_growth(const Holdings& before, const Holdings& after, Bytes max_heap) {
    qInfo("The heap grew by %s, and the process from %s to %s.",
          format_bytes(after.heap - before.heap).c_str(), format_bytes(before.resident).c_str(),
          format_bytes(after.resident).c_str());
    QVERIFY(after.heap - before.heap < max_heap);
    QVERIFY(after.resident - before.resident < 16 * mebibyte);
    QVERIFY(after.files <= before.files);
    QVERIFY(after.threads <= before.threads + 2);  // Qt's pools come and go
}

}  // namespace

class TestLongevity : public QObject {
    Q_OBJECT

private slots:
    void memory_is_flat_over_100000_steps() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'batch': 2, 'epochs': 100000000"));
        std::int64_t step = 0;
        connect(&user.window().runs(), &ui::RunController::stepped,
                [&](const std::vector<StepReport>& reports) { step = reports.back().step; });
        // A run that is not paused may have a checkpoint's file open.
        const auto holdings_in_pause = [&] {
            user.press_button("pause");
            QTest::qWait(1'000);
            const Holdings held = holdings();
            user.press_button("pause");
            return held;
        };
        user.press_button("train");
        QVERIFY(QTest::qWaitFor([&] { return step >= 20'000; }, 200'000));
        // By now each curve has all the points that it will keep.
        const Holdings before = holdings_in_pause();
        QVERIFY(QTest::qWaitFor([&] { return step >= 120'000; }, 600'000));
        check_growth(before, holdings_in_pause(), mebibyte);
    }

    void memory_is_flat_over_200_starts_and_stops() {
        const Scratch scratch;
        Driver user(stripes(scratch, "'epochs': 100000000"));
        const ui::RunController& runs = user.window().runs();
        bool has_stepped = false;
        connect(&runs, &ui::RunController::stepped, [&] { has_stepped = true; });
        Holdings before;
        for (int cycle = -20; cycle < 200; ++cycle) {
            before = cycle == 0 ? holdings() : before;
            has_stepped = false;
            user.press_button("train");
            QVERIFY(QTest::qWaitFor([&] { return has_stepped; }, 60'000));
            user.press_button("stop");
            QVERIFY(user.wait_until_idle());
        }
        QCOMPARE(find_runs(scratch / "runs").size(), 220);
        check_growth(before, holdings(), 200 * (4 * kibibyte));
    }
};

TIDEMARK_SUITE(longevity, TestLongevity)
#include "test_longevity.moc"
