#include "engine/model/model_file.h"
#include "engine/runs/engine_thread.h"
#include "engine/runs/run_record.h"
#include "engine/support/random.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;

class TestEngineThread : public QObject {
    Q_OBJECT

    Scratch scratch_;
    std::vector<RunEvent> events_;

    TrainingJob job(const std::string& training) {
        Model model = parse_model(stripes_model("'training': {" + training + "}"));
        model.data["path"] = scratch_.write("data.npz", stripes_npz(60)).string();
        return {.config = RunConfig{model, "model.json"},
                .data = std::make_shared<Dataset>(load_dataset(DataSettings(model)))};
    }

    template <class Event>
    bool last_is(EngineThread& engine) {
        std::ranges::move(engine.take_events(), std::back_inserter(events_));
        return !events_.empty() && std::holds_alternative<Event>(events_.back());
    }

private slots:
    void init() { events_.clear(); }

    void every_step_arrives_in_order() {
        EngineThread engine(job("'epochs': 20"), {});
        QTRY_VERIFY_WITH_TIMEOUT(last_is<RunSummary>(engine), 60'000);
        QCOMPARE(std::get<RunStart>(events_.front()).steps, 40);
        QCOMPARE(events_.size(), 42);
        for (std::int64_t step = 1; step <= 40; ++step) {
            QCOMPARE(std::get<StepReport>(events_[step]).step, step);
        }
    }

    void a_paused_run_stands_still_and_can_be_stopped() {
        EngineThread engine(job("'epochs': 100000000"), {});
        QTRY_VERIFY_WITH_TIMEOUT(last_is<StepReport>(engine), 60'000);
        engine.set_paused(true);
        engine.take_events();
        QTest::qWait(300);
        QVERIFY(engine.take_events().size() <= 1);  // the step that was in hand

        engine.set_paused(false);
        events_.clear();
        QTRY_VERIFY_WITH_TIMEOUT(last_is<StepReport>(engine) && events_.size() > 2, 60'000);
        engine.set_paused(true);
        engine.stop();
        QTRY_VERIFY_WITH_TIMEOUT(last_is<RunSummary>(engine), 60'000);
        QVERIFY(std::get<RunSummary>(events_.back()).stopped);
    }

    void commands_may_come_at_any_moment() {
        Random random(0, "commands");
        const auto pool = std::make_shared<DevicePool>();
        for (int run = 0; run < 12; ++run) {
            TrainingJob endless = job("'epochs': 100000000");
            endless.config.model.memory["buffers"] = "cached";
            endless.config.pool = pool;
            endless.folder = scratch_ / std::to_string(run);
            events_.clear();
            EngineThread engine(endless, {});
            // The first run is stopped before its first step.
            while (std::ssize(events_) / 2 < run && !last_is<RunFailure>(engine)) {
                engine.set_paused(random.below(3) == 0);
                engine.set_watch({random.below(2) == 0 ? "conv" : "", random.below(2) == 0, true});
                if (random.below(4) == 0) {
                    engine.clear_cache();
                }
                std::this_thread::sleep_for(std::chrono::microseconds(random.below(500)));
            }
            engine.stop();
            QTRY_VERIFY_WITH_TIMEOUT(last_is<RunSummary>(engine), 60'000);
            QCOMPARE(read_run_record(endless.folder).state.last.step,
                     std::get<RunSummary>(events_.back()).last.step);
        }
    }

    void a_search_for_a_plan_can_be_stopped() {
        TrainingJob tight = job("");
        tight.config.model.memory["budget"] = 1;
        const std::stop_source source;
        source.request_stop();
        tight.config.stop = source.get_token();
        QVERIFY_THROWS_EXCEPTION(Stopped,
                                 Trainer(tight.config, &tight.data->spec(), *open_device({})));
    }

    void a_failure_comes_back_as_an_event() {
        EngineThread engine(job(""), {.name = "abacus"});
        QTRY_VERIFY_WITH_TIMEOUT(last_is<RunFailure>(engine), 60'000);
        VERIFY_CONTAINS(std::get<RunFailure>(events_.back()).message, "abacus");
    }
};

TIDEMARK_SUITE(engine_thread, TestEngineThread)
#include "test_engine_thread.moc"
