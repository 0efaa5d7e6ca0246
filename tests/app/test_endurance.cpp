#include <QImage>
#include <csignal>
#include <set>

#include "engine/support/random.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/models.h"
#include "tests/support/program.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;
namespace fs = std::filesystem;

namespace {

std::int64_t rows_in(const std::string& run) {
    return std::ranges::count(contents(run + "/metrics.csv"), '\n') - 1;
}

}  // namespace

class TestEndurance : public QObject {
    Q_OBJECT

    Scratch scratch_;
    std::string data_ = scratch_.write("data.npz", stripes_npz(200));
    std::string model_ = scratch_.write(
        "model.json",
        stripes_model("'data': {'path': 'data.npz', 'augment': ['flip', 'shift']}, 'training': "
                      "{'batch': 8, 'epochs': 60, 'schedule': 'cosine'}"));
    std::string whole_ = scratch_ / "whole";

    std::vector<std::string> resume(const std::string& run) const {
        return {"train", model_, "--out", run, "--resume", "--threads", "1"};
    }

    void check_finishes_as_unbroken(const std::string& run) const {
        json_of(resume(run));
        QVERIFY(contents(run + "/weights.safetensors") ==
                contents(whole_ + "/weights.safetensors"));
        QVERIFY(contents(run + "/best.safetensors") == contents(whole_ + "/best.safetensors"));
        QCOMPARE(rows_in(run), rows_in(whole_));
    }

    /// Links to a few files, which spares the disk and changes nothing for the reader.
    fs::path image_folder(const std::string& name, int files) const {
        for (int index = 0; index < files; ++index) {
            const auto file = [&](int number) {
                return scratch_ / fmt::format("{}/class {}/{}.png", name, number % 2, number);
            };
            if (index >= 10) {
                fs::create_hard_link(file(index % 10), file(index));
                continue;
            }
            QImage image(32, 32, QImage::Format_RGB32);
            image.fill(qRgb(200 * (index % 2), 20 * index, 0));
            fs::create_directories(file(index).parent_path());
            image.save(as_text(file(index).string()));
        }
        return scratch_ / name;
    }

private slots:
    void initTestCase() { json_of(resume(whole_)); }

    void a_run_killed_at_random_moments_reopens_and_resumes() {
        const std::string run = scratch_ / "killed";
        Random random(0, "kills");
        std::set<std::int64_t> reached;
        for (int kill = 0; kill < 20; ++kill) {
            Launched program(resume(run));
            // The data is described just before the folder is made or reopened, and the device
            // just before the first step.
            program.wait_for(kill % 3 == 0 ? "Read " : " on CPU");
            QTest::qSleep(1 + static_cast<int>(random.below(10 + 3 * kill)));
            program.send(SIGKILL);
            program.finish();
            if (fs::exists(run)) {
                QVERIFY(json_of({"eval", run, "--threads", "1"}).at("samples") == 20);
                reached.insert(rows_in(run));
            }
        }
        QVERIFY2(reached.size() > 3, "too few kills came in the middle of the run");
        check_finishes_as_unbroken(run);
    }

    void sigterm_ends_a_run_with_a_checkpoint() {
        const std::string run = scratch_ / "terminated";
        Launched program(
            {"train", model_, "--out", run, "--threads", "1", "--epochs", "100000", "--json"});
        QTRY_VERIFY_WITH_TIMEOUT(fs::exists(run) && rows_in(run) > 30, 60'000);
        VERIFY_CONTAINS(complaint({"train", run, "--resume"}), "is being trained right now");
        program.send(SIGTERM);
        const Outcome outcome = program.finish();
        QCOMPARE(outcome.status, 0);
        const Json stopped = Json::parse(outcome.out);
        QVERIFY(stopped.at("stopped") == true);
        const Json resumed = json_of({"train", run, "--resume", "--steps", "1"});
        QVERIFY(resumed.at("steps") == stopped.at("steps"));
    }

    void resuming_replaces_nothing_by_accident() {
        const std::string weights = contents(whole_ + "/weights.safetensors");
        VERIFY_CONTAINS(complaint({"train", model_, "--out", whole_}), "or resume this run");
        const std::string other = scratch_.write("other.json", stripes_model(""));
        VERIFY_CONTAINS(complaint({"train", other, "--out", whole_, "--resume"}),
                        "is not the model that");
        VERIFY_CONTAINS(complaint({"train", whole_, "--resume", "--batch", "4"}),
                        "its 'batch' is 8");
        VERIFY_CONTAINS(complaint({"train", whole_, "--resume", "--epochs", "2"}),
                        "is in epoch 60 already");
        QVERIFY(contents(whole_ + "/weights.safetensors") == weights);

        const fs::path own = scratch_.write("own/metrics.csv", "mine");
        scratch_.write("own/notes.txt", "");
        VERIFY_CONTAINS(complaint(resume(scratch_ / "own")), "already exists");
        QCOMPARE(contents(own), "mine");
    }

    void a_start_that_was_killed_in_the_users_own_folder_starts_again() {
        scratch_.write("false/metrics.csv", "");
        scratch_.write("false/source.json.7.part", "");
        check_finishes_as_unbroken(scratch_ / "false");
    }

    void memory_stays_flat_on_ten_times_the_files() {
        const auto memory_for = [&](int files) {
            const std::string name = std::to_string(files);
            return max_memory_of({"train", model_, "--data", image_folder(name, files), "--epochs",
                                  "1", "--batch", "128", "--threads", "1", "--out",
                                  scratch_ / (name + ".run")});
        };
        const Bytes usual = memory_for(5'000);
        const Bytes tenfold = memory_for(50'000);
        qInfo("%s for 5,000 files, %s for 50,000", format_bytes(usual).c_str(),
              format_bytes(tenfold).c_str());
        // A file's name is kept. Its pixels would take 3,072 bytes.
        QVERIFY(tenfold - usual < Bytes{45'000} * 256);
    }
};

TIDEMARK_SUITE(endurance, TestEndurance)
#include "test_endurance.moc"
