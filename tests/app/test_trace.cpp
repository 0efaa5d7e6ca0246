#include <QTest>

#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/models.h"
#include "tests/support/program.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

struct TraceSummary {
    std::map<std::string, int> kernels_by_phase;
    double milliseconds = 0;
    /// The most of each kind, and of all together under "".
    std::map<std::string, Bytes> most;
    bool has_overlaps = false;
};

TraceSummary summarize_trace(const std::filesystem::path& file) {
    TraceSummary summary;
    double end = 0;
    const Json trace = Json::parse(contents(file));
    for (const Json& event : trace.at("traceEvents")) {
        if (event.at("ph") == "X") {
            ++summary.kernels_by_phase[event.at("cat")];
            summary.has_overlaps = summary.has_overlaps || event.at("ts") < end;
            end = event.at("ts").get<double>() + event.at("dur").get<double>();
        } else if (event.at("ph") == "C" && event.at("name") == "memory") {
            Bytes total = 0;
            for (const auto& [kind, bytes] : event.at("args").items()) {
                summary.most[kind] = std::max<Bytes>(summary.most[kind], bytes);
                total += bytes.get<Bytes>();
            }
            summary.most[""] = std::max(summary.most[""], total);
        }
    }
    summary.milliseconds = end / 1000;
    return summary;
}

}  // namespace

class TestTrace : public QObject {
    Q_OBJECT

    Scratch scratch_;
    std::string model_ = scratch_.write("m.json", stripes_model("'data': {'path': 'data.npz'}"));
    std::string data_ = scratch_.write("data.npz", stripes_npz(90));

private slots:
    void a_trace_has_the_steps_time_and_its_peak() {
        const Json result =
            json_of({"bench", project_file("resources/workloads/resnet-32.json"), "--batch", "8",
                     "--steps", "1", "--trace", scratch_ / "t.json"});
        const TraceSummary trace = summarize_trace(scratch_ / "t.json");
        QVERIFY(!trace.has_overlaps);
        QVERIFY(trace.kernels_by_phase.at("forward") > 30 &&
                trace.kernels_by_phase.at("update") > 30);
        QVERIFY(trace.milliseconds > 0 && trace.milliseconds <= result.at("step_ms"));
        const Bytes peak = result.at("measured_peak_bytes");
        QVERIFY(trace.most.at("") <= peak && trace.most.at("") > peak * 9 / 10);
        QVERIFY(trace.most.at("activations") > trace.most.at("weights"));
    }

    void a_trace_of_training_has_every_micro_batch_and_changes_no_bit() {
        const auto forward_kernels = [&](const std::string& run, const std::string& part) {
            json_of({"train", model_, "--epochs", "1", "--micro-batch", part, "--out",
                     scratch_ / run, "--trace", scratch_ / run / "trace.json"});
            return summarize_trace(scratch_ / run / "trace.json").kernels_by_phase.at("forward");
        };
        QCOMPARE(forward_kernels("quarters", "8"), 2 * forward_kernels("halves", "16"));
        json_of(
            {"train", model_, "--epochs", "1", "--micro-batch", "16", "--out", scratch_ / "plain"});
        QVERIFY(contents(scratch_ / "plain/weights.safetensors") ==
                contents(scratch_ / "halves/weights.safetensors"));
    }

    void a_trace_replaces_only_an_earlier_one() {
        for (int time = 0; time < 2; ++time) {
            json_of({"bench", model_, "--trace", scratch_ / "again.json"});
        }
        VERIFY_CONTAINS(complaint({"bench", model_, "--trace", model_}), "is not an earlier trace");
        VERIFY_CONTAINS(complaint({"train", model_, "--out", scratch_ / "never", "--trace",
                                   scratch_ / "no/t.json"}),
                        "in a folder that is there");
        QVERIFY(!std::filesystem::exists(scratch_ / "never"));
    }
};

TIDEMARK_SUITE(trace, TestTrace)
#include "test_trace.moc"
