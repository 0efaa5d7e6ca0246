#include <numeric>
#include <set>

#include "engine/data/splitting/sample_ledger.h"
#include "engine/metrics/class_tally.h"
#include "engine/runs/provenance.h"
#include "engine/runs/run_folder.h"
#include "engine/support/random.h"
#include "engine/support/spool.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace {

SampleSet random_ids(std::int64_t count, Random& random) {
    SampleIds ids;
    std::generate_n(std::back_inserter(ids), count, [&] { return random.next(); });
    return SampleSet(std::move(ids));
}

}  // namespace

class TestSpools : public QObject {
    Q_OBJECT

private slots:
    void a_spool_is_the_same_on_disk_as_in_memory() {
        for (const Bytes room : {Bytes{0}, Bytes{100'000}, 4 * mebibyte}) {
            Random random(0, "spool");
            Spool spool(room, 10);
            std::string expected(10, '\0');
            for (int round = 0; round < 60; ++round) {
                const std::string more(random.below(40'000), static_cast<char>('a' + round % 26));
                spool.append(more);
                expected += more;
                const std::int64_t at = random.below(std::ssize(expected));
                const std::string patch(std::min<Bytes>(std::ssize(expected) - at, 30'000), '#');
                spool.write(at, std::span(patch));
                expected.replace(at, patch.size(), patch);
                QVERIFY(spool.text(at / 2, 500'000) == expected.substr(at / 2, 500'000));
            }
            QCOMPARE(spool.is_in_memory(), room > mebibyte);
        }
    }

    void a_list_is_the_same_on_disk_as_in_memory() {
        // Its size does not divide a page's.
        using Entry = std::array<std::int32_t, 3>;
        // With the least share, 9,000 entries are merged in two passes.
        for (const Bytes share : {Bytes{0}, 256 * kibibyte, least_data_share}) {
            Random random(0, "list");
            SpooledVector<Entry> list(share, 3000);
            std::vector<Entry> expected(3000);
            for (std::int32_t place = 3000; place < 9000; ++place) {
                const Entry entry{static_cast<std::int32_t>(random.below(500)), place, -place};
                list.push_back(expected.emplace_back(entry));
                const std::int64_t earlier = random.below(place);
                list.set(earlier, expected[earlier] = {entry[0] + 1, place, 7});
            }
            Random(1, "order").shuffle(list, 100, 8000);
            Random(1, "order").shuffle(std::span(expected).subspan(100, 8000));
            QVERIFY(std::ranges::equal(list, expected));

            const auto key = [](const Entry& entry) { return entry[0]; };
            list.sort(key);
            std::ranges::stable_sort(expected, {}, key);
            std::vector<Entry> visited;
            list.for_each([&](const Entry& entry) { visited.push_back(entry); });
            QVERIFY(visited == expected);
            QVERIFY(std::ranges::equal(distinct(list), std::set(expected.begin(), expected.end())));
        }
    }

    void a_set_finds_its_ids_however_they_are_spread() {
        for (const SampleId highest : {SampleId{10'000}, UINT64_MAX}) {
            Random random(0, "set");
            SampleIds ids;
            std::generate_n(std::back_inserter(ids), 5000, [&] { return random.next() % highest; });
            ids.push_back(UINT64_MAX);
            const std::set expected(ids.begin(), ids.end());
            const SampleSet set(ids);
            for (const SampleId id : expected) {
                QCOMPARE(set.ids()[set.place_of(id).value_or(0)], id);
                QCOMPARE(set.contains(id + 1), expected.contains(id + 1));
            }
        }
        QVERIFY(!SampleSet().contains(0));
    }

    void a_long_ledger_survives_a_run_folder_and_a_weight_file() {
        Random random(0, "ledger");
        Provenance provenance;
        // The second is 64 KiB of base64, the shortest that is abridged.
        provenance.ledger = {
            random_ids(20'000, random), random_ids(6144, random), {20'000, 1, 2, 3}};
        provenance.pretrained = "\"ü\"";
        const Scratch scratch;
        save_ledger(RunFolder::ledger_in(scratch / ""), provenance.ledger);
        QVERIFY(read_ledger(scratch / "") == provenance.ledger);
        save_safetensors(scratch / "w", Weights{{"w", Tensor({1}, {1})}},
                         format_provenance(provenance));
        QVERIFY(WeightFile(scratch / "w").metadata().size() < 1000);
        const Provenance read = read_provenance(scratch / "w");
        QVERIFY(read.ledger == provenance.ledger && read.pretrained == provenance.pretrained);
    }

    void the_interval_of_a_large_split_is_the_binomial_one() {
        constexpr GroupNumber count = 100'100;
        ClassTally tally(3, false, least_data_share);
        for (GroupNumber sample = 0; sample < count; ++sample) {
            tally.add_class(sample, std::array{0.6f, 0.3f, 0.1f}, 0, sample % 5 == 0 ? 1 : 0);
        }
        tally.finish();
        Report report{.figures = tally.figures({}, true)};
        bootstrap(report, tally, count, 100, {});
        const auto [low, high] = report.figures.front().interval.value_or(Interval95{});
        const double reach = 1.96 * std::sqrt(0.8 * 0.2 / count);
        // A percentile of 100 resamples is itself off by about 0.14 of that.
        QVERIFY(std::abs(0.8 - reach - low) < 0.4 * reach &&
                std::abs(0.8 + reach - high) < 0.4 * reach);
    }
};

TIDEMARK_SUITE(spools, TestSpools)
#include "test_spools.moc"
