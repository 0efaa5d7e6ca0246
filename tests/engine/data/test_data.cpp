#include <cmath>
#include <numeric>
#include <set>

#include "engine/data/dataset.h"
#include "engine/data/feeding/collate.h"
#include "engine/data/feeding/prefetcher.h"
#include "engine/io/arrays/array.h"
#include "engine/support/system_memory.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/models.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;

using namespace std::string_literals;

#ifdef __SANITIZE_ADDRESS__
extern "C" std::size_t __sanitizer_get_current_allocated_bytes();
#endif

namespace {

/// ASan keeps freed memory resident, so there its own count is taken.
Bytes held_memory() {
#ifdef __SANITIZE_ADDRESS__
    return static_cast<Bytes>(__sanitizer_get_current_allocated_bytes());
#else
    return resident_memory();
#endif
}

Dataset load(const std::filesystem::path& path,
             const std::string& settings = "'validation': 0, 'normalize': 'none'") {
    return load_dataset(
        DataSettings(model_of("", "'data': {'path': '" + path.string() + "', " + settings + "}")));
}

struct Everything {
    std::vector<float> x;
    std::vector<float> y;
};

Everything read_all(const Dataset& data, Split split = Split::training, const Shape& target = {}) {
    const std::int64_t samples = data.size(split);
    NamedTensors batch{{input_field, Tensor(TensorType{with_batch(samples, data.input_shape())})},
                       {target_field, Tensor(TensorType{with_batch(samples, target)})}};
    for (std::int64_t row = 0; row < samples; ++row) {
        collate(data.example(split, row), row, batch);
    }
    const std::span x = batch.at(input_field).floats();
    const std::span y = batch.at(target_field).floats();
    return {{x.begin(), x.end()}, {y.begin(), y.end()}};
}

using Floats = std::vector<float>;

}  // namespace

class TestData : public QObject {
    Q_OBJECT

    Scratch scratch_;

    std::filesystem::path write_npz(const std::string& x, const std::string& y) {
        return scratch_.write("d.npz", npz({{"x", x}, {"y", y}}));
    }

private slots:
    void an_idx_folder_brings_its_test_split_gzipped_or_not() {
        scratch_.write("f/train-images-idx3-ubyte", idx({2, 1, 2}, "\x00\x33\x66\xff"s));
        scratch_.write("f/train-labels-idx1-ubyte.gz", gzipped(idx({2}, "\1\0"s)));
        scratch_.write("f/t10k-images.idx3-ubyte.gz", gzipped(idx({1, 1, 2}, "\xff\x33"s)));
        scratch_.write("f/t10k-labels.idx1-ubyte", idx({1}, "\2"));
        const Dataset data = load(scratch_ / "f");
        QCOMPARE(data.input_shape(), (Shape{1, 1, 2}));
        QCOMPARE(data.spec().description.classes.size(), 3);
        QCOMPARE(read_all(data).x, (Floats{0, 0.2f, 0.4f, 1}));
        QCOMPARE(read_all(data).y, (Floats{1, 0}));
        QCOMPARE(read_all(data, Split::test).x, (Floats{1, 0.2f}));
        QCOMPARE(read_all(load(scratch_ / "f/train-images-idx3-ubyte")).x, read_all(data).x);
    }

    void fashion_mnist_has_its_known_statistics() {
        const DataSpec spec = load(fashion_mnist, "'validation': 0").spec();
        QCOMPARE(spec.training_samples, 60'000);
        QCOMPARE(spec.validation_samples, 0);
        QVERIFY(std::abs(spec.description.normalization.mean.at(0) - 0.2860) < 1e-4);
        QVERIFY(std::abs(spec.description.normalization.deviation.at(0) - 0.3530) < 1e-4);
    }

    void npz_arrays_are_read_in_any_type_and_order() {
        const std::string y = npy("<i8", {2}, bytes_of(std::vector<std::int64_t>{1, 0}));
        const auto x_of = [&](const std::string& x) { return read_all(load(write_npz(x, y))).x; };
        const Floats expected{1, 2, 3, 4, 5, 6};
        QCOMPARE(x_of(npy("<f4", {2, 3}, bytes_of(expected))), expected);
        QCOMPARE(x_of(npy("<f8", {2, 3}, bytes_of(std::vector<double>{1, 4, 2, 5, 3, 6}), true)),
                 expected);
        QCOMPARE(x_of(npy(">i2", {2, 3}, "\0\1\0\2\0\3\0\4\0\5\0\6"s)), expected);
        QCOMPARE(x_of(npy("<u2", {2}, bytes_of(std::vector<std::uint16_t>{13'107, 65'535}))),
                 (Floats{0.2f, 1}));
        QCOMPARE(x_of(npy("|b1", {2}, "\1\0"s)), (Floats{1, 0}));
    }

    void classes_become_one_hot_for_a_loss_on_values() {
        const Dataset data = load(write_npz(npy("|u1", {2}, "ab"), npy("|u1", {2}, "\2\0"s)));
        QCOMPARE(read_all(data, Split::training, {3}).y, (Floats{0, 0, 1, 1, 0, 0}));
    }

    void a_stray_label_is_pointed_out() {
        const auto last_note = [&](const std::string& labels) {
            return load(write_npz(npy("|u1", {3}, "abc"), npy("|u1", {3}, labels))).notes().back();
        };
        VERIFY_CONTAINS(last_note("\0\1\xff"s), "The label 255 is no class");
        VERIFY_CONTAINS(last_note("\0\1\x63"s), "No training sample has the class 2, 3, 4");
    }

    void the_split_is_seeded_stratified_and_alone_decides_the_normalisation() {
        Floats x(100);
        std::iota(x.begin(), x.end(), 1e4f);
        const auto file = write_npz(npy("<f4", {100, 1}, bytes_of(x)),
                                    npy("|u1", {100}, std::string(80, 0) + std::string(20, 1)));
        const Dataset plain = load(file, "'validation': 0.25, 'normalize': 'none'");
        const Everything held = read_all(plain, Split::validation);
        const Everything kept = read_all(plain);
        QCOMPARE(std::ranges::count(held.y, 0), 20);
        QCOMPARE(std::ranges::count(held.y, 1), 5);
        std::set<float> seen(held.x.begin(), held.x.end());
        seen.insert(kept.x.begin(), kept.x.end());
        QCOMPARE(seen.size(), 100);
        QCOMPARE(kept.x.size(), 75);
        QCOMPARE(read_all(load(file, "'validation': 0.25, 'normalize': 'none'")).x, kept.x);
        QVERIFY(
            read_all(load(file, "'validation': 0.25, 'normalize': 'none'}, 'training': {'seed': 1"))
                .x != kept.x);

        const Floats standard = read_all(load(file, "'validation': 0.25")).x;
        QVERIFY(std::abs(std::accumulate(standard.begin(), standard.end(), 0.0) / 75) < 1e-4);
        QVERIFY(
            std::abs(std::inner_product(standard.begin(), standard.end(), standard.begin(), 0.0) /
                         75 -
                     1) < 1e-4);
    }

    void a_constant_channel_is_not_divided_by_zero() {
        const auto file = write_npz(npy("|u1", {2}, "aa"), npy("|u1", {2}, "\0\1"s));
        QCOMPARE(read_all(load(file, "'validation': 0")).x, (Floats{0, 0}));
    }

    void bad_files_are_named_with_the_cause() {
        const std::string two = npy("|u1", {2}, "ab");
        VERIFY_REJECTS(load(scratch_ / "absent.npz"), "absent.npz: cannot be read: no such file");
        VERIFY_REJECTS(load(scratch_.write("t.pkl", "\x80\4\0"s)), "t.pkl: is not an image");
        VERIFY_REJECTS(load(scratch_.write("k.npz", npz({{"foo", two}}))),
                       "has no array 'x' (it holds: foo)");
        VERIFY_REJECTS(load(write_npz(two, npy("|u1", {3}, "abc"))),
                       "d.npz: 'x' has 2 samples, but 'y' has 3");
        VERIFY_REJECTS(load(write_npz(two, npy("|O", {2}, ""))),
                       "array 'y': holds values of type '|O'");
        VERIFY_REJECTS(load(write_npz(npy("<f4", {2}, "abcd"), two)), "array 'x': is cut short");
        VERIFY_REJECTS(load(write_npz(npy("|u1", {2}, "abc"), two)), "holds more than");
        VERIFY_REJECTS(load(write_npz(npy("|u1", {0, 3}, ""), two)), "holds no samples");
        VERIFY_REJECTS(load(write_npz(npy("<f4", {1 << 30, 1 << 30}, ""), two)), "over the limit");
        VERIFY_REJECTS(load(write_npz(npy("<f4", {2}, bytes_of(Floats{0, NAN})), two)),
                       "sample 1: its input holds nan");

        const auto images = scratch_.write("g/train-images", idx({2, 1, 1}, "ab"));
        VERIFY_REJECTS(load(scratch_ / "g"), "train-images: has no labels beside it");
        scratch_.write("g/train-labels", idx({3}, "abc"));
        VERIFY_REJECTS(load(images), "train-labels: has 3 labels, but train-images has 2 samples");
        scratch_.write("h/notes.txt", "");
        VERIFY_REJECTS(load(scratch_ / "h"), "holds no images");
    }

    void a_large_array_stays_on_disk() {
        constexpr std::int64_t samples = 70;
        std::string values(samples * mebibyte, 0);
        values.back() = '\xff';
        const std::string x = npy("|u1", {samples, mebibyte / 4, 2, 2}, std::exchange(values, {}));
        const std::string y = npy("|u1", {samples}, std::string(samples - 1, 0) + '\1');
        scratch_.write("large/y.npy", y);
        const std::string settings = "'validation': 0, 'normalize': 'none', 'channels': 'last'";
        for (const auto& file : {scratch_.write("large/x.npy", x), write_npz(x, y)}) {
            const Bytes before = held_memory();
            const Dataset data = load(file, settings);
            QVERIFY(held_memory() - before < max_array_bytes / 2);
            QCOMPARE(data.sample(Split::training, samples - 1).input.floats().back(), 1);
            QCOMPARE(data.sample(Split::training, samples - 2).input.floats().back(), 0);
        }
        VERIFY_REJECTS(load(scratch_.write("large/x.npy", x.substr(0, x.size() - 1))),
                       "is cut short");
    }

    void augmentation_moves_a_mask_with_its_image_data() {
        QTest::addColumn<QString>("augment");
        QTest::addColumn<int>("variants");
        QTest::newRow("flip") << "'flip'" << 2;
        QTest::newRow("flip_all") << "'flip_all'" << 4;
        QTest::newRow("turn") << "'turn'" << 4;
        QTest::newRow("flip and turn") << "'flip', 'turn'" << 8;
        QTest::newRow("shift") << "'shift'" << 9;
    }

    void augmentation_moves_a_mask_with_its_image() {
        QFETCH(const QString, augment);
        QFETCH(const int, variants);
        const std::string counting = "\0\1\2\3\4\5\6\7\10"s;
        const Dataset data =
            load(write_npz(npy("|i1", {1, 1, 3, 3}, counting), npy("|i1", {1, 3, 3}, counting)),
                 "'normalize': 'none', 'shift': 0.34, 'augment': [" + augment.toStdString() + "]");
        std::set<Floats> seen;
        for (int epoch = 1; epoch <= 200; ++epoch) {
            const NamedTensors drawn = data.draw(0, epoch);
            const std::span input = drawn.at(input_field).floats();
            QVERIFY(std::ranges::equal(input, drawn.at(target_field).floats()));
            QVERIFY(drawn == data.draw(0, epoch));
            seen.emplace(input.begin(), input.end());
        }
        QCOMPARE(std::ssize(seen), variants);
        QCOMPARE(seen.contains({6, 3, 0, 7, 4, 1, 8, 5, 2}), augment.contains("turn"));
        QCOMPARE(seen.contains({2, 1, 0, 5, 4, 3, 8, 7, 6}), augment.contains("flip"));
        QCOMPARE(read_all(data, Split::training, {3, 3}).x, (Floats{0, 1, 2, 3, 4, 5, 6, 7, 8}));
    }

    void an_epoch_takes_every_patch_once_and_often_finds_a_small_structure() {
        std::string mask(std::size_t{3} * 40 * 40, 0);
        for (const int sample : {0, 1, 2}) {
            mask[sample * 1600 + 1234] = 1;
        }
        DataSettings settings(network({1, 4, 4}, "{'id': 'same', 'type': 'flatten'}",
                                      "'data': {'validation': 0, 'fit': 'patches'}"));
        settings.path = write_npz(npy("|u1", {3, 1, 40, 40}, mask), npy("|u1", {3, 40, 40}, mask));
        const Dataset data = load_dataset(settings);
        const Indices draws = data.draws_of(1);
        QCOMPARE(std::set(draws.begin(), draws.end()).size(), 300);
        QVERIFY(draws != data.draws_of(2));
        const auto hits = std::ranges::count_if(draws, [&](std::int64_t number) {
            const NamedTensors patch = data.draw(number, 1);
            return std::ranges::max(patch.at(target_field).floats()) == 1;
        });
        QVERIFY2(hits > 75 && hits < 130, qPrintable(QString::number(hits)));
    }

    void intensity_leaves_a_mask_alone() {
        const Dataset data = load("synthetic:shapes-2d", "'augment': 'intensity'");
        VERIFY_CONTAINS(data.notes().front(), "synthetic");
        QCOMPARE(data.spec().description.classes.back(), "ring");
        const NamedTensors plain = data.example(Split::training, data.drawn_sample(5));
        QVERIFY(data.draw(5, 1).at(input_field) != plain.at(input_field));
        QVERIFY(data.draw(5, 1).at(target_field) == plain.at(target_field));
    }

    void loading_reports_its_progress_and_can_be_stopped() {
        const DataSettings settings(model_of(
            "", "'data': {'path': '" + scratch_.write("s.npz", stripes_npz(500)).string() + "'}"));
        std::vector<std::int64_t> heard;
        const Dataset data = load_dataset(
            settings,
            {.progress = [&](std::int64_t done, std::int64_t) { heard.push_back(done); }});
        QVERIFY(heard.size() > 10 && std::ranges::is_sorted(heard) && heard.back() == 500);
        QCOMPARE(
            data.class_counts(Split::training).at(2) + data.class_counts(Split::validation).at(2),
            166);
        std::stop_source stop;
        const Monitor stopping{stop.get_token(),
                               [&](std::int64_t, std::int64_t) { stop.request_stop(); }};
        QVERIFY_THROWS_EXCEPTION(Stopped, load_dataset(settings, stopping));
    }

    void examples_are_made_ahead_on_another_thread_but_not_far() {
        const Dataset data =
            load(scratch_.write("c/data_batch_1.bin", std::string(3073, 0) + std::string(3073, 1)));
        std::atomic<std::int64_t> made = 0;
        const auto make = [&](std::int64_t place) {
            ++made;
            if (place == 7) {
                reject("the eighth");
            }
            return NamedTensors{{input_field, Tensor({1}, {static_cast<float>(place)})}};
        };
        Prefetcher examples(data, make, 3, 100, 2);
        QTRY_COMPARE(made.load(), 4);
        QTest::qWait(20);
        QCOMPARE(made.load(), 4);
        for (const int place : {3, 4, 3, 5, 6}) {
            QCOMPARE(examples.take(place).at(input_field).floats()[0], place);
        }
        VERIFY_REJECTS(examples.take(7), "the eighth");
    }

    void a_file_cut_anywhere_is_refused() {
        scratch_.write("cut/train-labels", idx({2}, "\0\1"s));
        const std::string images = idx({2, 2, 2}, "abcdefgh");
        for (const std::string& whole :
             {images, gzipped(images),
              npz({{"x", npy("|u1", {2}, "ab")}, {"y", npy("|u1", {2}, "ab")}})}) {
            load(scratch_.write("cut/train-images", whole));
            for (std::size_t length = 0; length < whole.size(); ++length) {
                VERIFY_REJECTS(load(scratch_.write("cut/train-images", whole.substr(0, length))),
                               "train-images: ");
            }
        }
    }
};

TIDEMARK_SUITE(data, TestData)
#include "test_data.moc"
