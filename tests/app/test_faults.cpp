#include <QImage>
#include <QScopeGuard>

#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/models.h"
#include "tests/support/program.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

namespace fs = std::filesystem;

/// No file can grow beyond this, which stands for a disk that fills.
std::function<void()> files_up_to(rlim_t bytes) {
    return [bytes] {
        const rlimit limit{bytes, bytes};
        ::setrlimit(RLIMIT_FSIZE, &limit);
    };
}

/// Or else root would write anywhere.
void obey_permissions() {
    ::prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE);
}

bool has_drafts(const fs::path& folder) {
    return std::any_of(fs::recursive_directory_iterator(folder), {},
                       [](const fs::path& file) { return file.extension() == ".part"; });
}

}  // namespace

class TestFaults : public QObject {
    Q_OBJECT

private slots:
    void images_read_on_threads_leave_the_heap_sound() {
        QImage image(8, 8, QImage::Format_Grayscale8);
        for (int number = 0; number < 8; ++number) {
            image.fill(number);
            const fs::path file =
                scratch_.write(fmt::format("d/{}/{}.bmp", number % 2, number), "");
            QVERIFY(image.save(file.c_str()));
        }
        // With the shape stated, no image is read before the loaders start.
        const std::string model = scratch_.write("shaped.json", model_text(R"(
            {'id': 'x', 'type': 'input', 'shape': [1, 8, 8]}, {'id': 'flat', 'type': 'flatten'},
            {'id': 'logits', 'type': 'dense', 'features': 'auto'},
            {'id': 'out', 'type': 'output', 'loss': 'cross_entropy'})"));
        QVERIFY(fs::exists(qgetenv("TIDEMARK_GUARDED_HEAP").toStdString()));
        qputenv("LD_PRELOAD", qgetenv("TIDEMARK_GUARDED_HEAP"));
        const auto restore = qScopeGuard([] { qunsetenv("LD_PRELOAD"); });
        // Which loader reaches Qt first is a race.
        for (int run = 0; run < 30; ++run) {
            const Outcome outcome =
                run_tidemark({"train", model, "--data", scratch_ / "d", "--steps", "1", "--threads",
                              "2", "--out", scratch_ / fmt::format("guarded-{}", run)});
            QVERIFY2(outcome.status == 0, outcome.err.c_str());
        }
    }

    void a_disk_that_fills_ends_a_run_that_then_resumes_as_unbroken() {
        json_of(train("whole"));
        const Outcome outcome = Launched(train("full"), files_up_to(20'000)).finish();
        QCOMPARE(outcome.status, 1);
        VERIFY_CONTAINS(outcome.err, "cannot write " + (scratch_ / "full").string());
        QVERIFY(!has_drafts(scratch_ / ""));
        json_of(train("full"));
        QVERIFY(contents(scratch_ / "full/weights.safetensors") ==
                contents(scratch_ / "whole/weights.safetensors"));
    }

    void a_disk_that_is_full_from_the_start_leaves_no_half_run() {
        const Outcome outcome = Launched(train("never"), files_up_to(1000)).finish();
        QCOMPARE(outcome.status, 2);
        VERIFY_CONTAINS(outcome.err, "never: cannot start a run here");
        QVERIFY(!fs::exists(scratch_ / "never") && !has_drafts(scratch_ / ""));
    }

    void a_failed_export_leaves_the_last_good_file() {
        const std::string out = scratch_.write("model.onnx", "the last good one");
        const Outcome outcome =
            Launched({"export", model_, "--format", "onnx", "--out", out, "--allow-untrained"},
                     files_up_to(1000))
                .finish();
        QVERIFY(outcome.status > 0);
        VERIFY_CONTAINS(outcome.err, "model.onnx");
        QCOMPARE(contents(out), "the last good one");
    }

    void a_read_only_folder_is_named_and_a_run_in_it_still_evaluates() {
        std::vector<std::string> begin = train("locked");
        begin.insert(begin.end(), {"--steps", "3"});
        json_of(begin);
        const std::string checkpoint = contents(scratch_ / "locked/checkpoint.safetensors");
        fs::permissions(scratch_ / "locked", fs::perms::owner_read | fs::perms::owner_exec);
        const Outcome inside = Launched(train("locked/inner"), obey_permissions).finish();
        const Outcome resumed = Launched(train("locked"), obey_permissions).finish();
        const Outcome evaluated =
            Launched({"eval", scratch_ / "locked"}, obey_permissions).finish();
        fs::permissions(scratch_ / "locked", fs::perms::owner_all);
        VERIFY_CONTAINS(inside.err, "inner: cannot start a run here: permission denied");
        VERIFY_CONTAINS(resumed.err, "Permission denied");
        QVERIFY(inside.status > 0 && resumed.status > 0);
        QCOMPARE(evaluated.status, 0);
        QVERIFY(contents(scratch_ / "locked/checkpoint.safetensors") == checkpoint);
    }

    void a_damaged_checkpoint_is_named_and_the_run_is_left_alone() {
        std::vector<std::string> begin = train("damaged");
        begin.insert(begin.end(), {"--steps", "30"});
        json_of(begin);
        const std::string whole = contents(scratch_ / "damaged/checkpoint.safetensors");
        const std::string metrics = contents(scratch_ / "damaged/metrics.csv");
        const auto changed = [&](const std::string& from, const std::string& to) {
            return std::string(whole).replace(whole.find(from), from.size(), to);
        };
        const std::map<std::string, std::string> damage{
            {"may be cut short", whole.substr(0, whole.size() - 1)},
            {"no record of a run", contents(scratch_ / "damaged/weights.safetensors")},
            {"contradict each other", changed(R"(:\"30,2,)", R"(:\"-3,2,)")},
            {"has step 10 in epoch 2", changed(R"(:\"30,2,)", R"(:\"10,2,)")},
            {"-80 is not a size or a count", changed(R"(samples\":180)", R"(samples\":-80)")}};
        for (const auto& [cause, bytes] : damage) {
            scratch_.write("damaged/checkpoint.safetensors", bytes);
            const std::string message = complaint(train("damaged"));
            VERIFY_CONTAINS(message, "damaged");
            VERIFY_CONTAINS(message, cause);
            QVERIFY(contents(scratch_ / "damaged/metrics.csv") == metrics);
        }
    }

    void data_that_vanishes_ends_the_run_with_its_name_and_a_whole_checkpoint() {
        // Large enough to be read in place.
        const Shape shape{1100, 256, 256};
        const fs::path data =
            scratch_.write("large-images.idx", idx(shape, std::string(element_count(shape), '\7')));
        scratch_.write("large-labels.idx",
                       idx({shape[0]}, std::string(shape[0] - 100, '\0') + std::string(100, '\1')));
        const fs::path run = scratch_ / "starved";
        Launched program({"train", model_, "--data", data, "--out", run, "--epochs", "100000"});
        QTRY_VERIFY_WITH_TIMEOUT(fs::exists(run), 60'000);
        fs::resize_file(data, 1000);
        const Outcome outcome = program.finish();
        QCOMPARE(outcome.status, 2);
        VERIFY_CONTAINS(outcome.err, "large-images.idx");
        VERIFY_CONTAINS(outcome.err, "has become shorter");
        json_of({"export", run, "--format", "frozen", "--out", scratch_ / "starved.json"});
        QVERIFY(fs::exists(run / "checkpoint.safetensors") && !has_drafts(run));
    }

private:
    std::vector<std::string> train(const std::string& run) const {
        return {"train", model_, "--out", scratch_ / run, "--resume", "--threads", "1"};
    }

    Scratch scratch_;
    std::string data_ = scratch_.write("data.npz", stripes_npz(200));
    std::string model_ = scratch_.write(
        "model.json",
        stripes_model("'data': {'path': 'data.npz'}, 'training': {'batch': 8, 'epochs': 20}"));
};

TIDEMARK_SUITE(faults, TestFaults)
#include "test_faults.moc"
