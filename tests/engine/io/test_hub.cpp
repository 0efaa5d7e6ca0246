#include <QCryptographicHash>
#include <QProcessEnvironment>
#include <fstream>
#include <future>

#include "engine/io/hub/hub.h"
#include "engine/support/error.h"
#include "engine/support/text.h"
#include "tests/support/checks.h"
#include "tests/support/files.h"
#include "tests/support/http_server.h"
#include "tests/support/suite.h"

using namespace tidemark;
using namespace tidemark::testing;

namespace tidemark::testing {

constexpr const char* hub_weights = "model.safetensors";
/// From `printf '{}' | git hash-object --stdin`.
constexpr const char* config_etag = "9e26dfeeb6e641a33dae4961196235bdb965b21b";

/// Serves ann/tiny as the hub does: the config itself, and the weights by a redirect elsewhere.
struct LocalHub {
    LocalHub() {
        for (int number = 0; weights.size() < 3'000'000; ++number) {
            weights += std::to_string(number);
        }
        etag = QCryptographicHash::hash(weights, QCryptographicHash::Sha256).toHex().toStdString();
        for (const QString& name : environment.keys()) {
            if (name.startsWith("HF_") || name.startsWith("HUGGING") ||
                name.endsWith("proxy", Qt::CaseInsensitive) || name == "TRANSFORMERS_OFFLINE") {
                qunsetenv(qPrintable(name));
            }
        }
        qputenv("HF_HOME", (scratch / "home").c_str());
        qputenv("HF_ENDPOINT", (front.url() + "/").c_str());
    }
    LocalHub(const LocalHub&) = delete;
    LocalHub& operator=(const LocalHub&) = delete;
    ~LocalHub() {
        for (const QString& name : QProcessEnvironment::systemEnvironment().keys()) {
            qunsetenv(qPrintable(name));
        }
        for (const QString& name : environment.keys()) {
            qputenv(qPrintable(name), environment.value(name).toLocal8Bit());
        }
    }

    HttpReply resolve(const HttpRequest& request) const {
        const std::string& target = request.target;
        if (refusal) {
            return *refusal;
        }
        if (target.starts_with("/old/name/")) {
            return {307, {{"Location", "/ann/tiny/" + target.substr(10)}}};
        }
        const std::string named(split(target, '/').end()[-2]);
        const std::string own = is_commit(named) ? named : commit;
        if (target.ends_with("/config.json")) {
            return {200,
                    {{"X-Repo-Commit", own}, {"ETag", fmt::format("W/\"{}\"", config_etag)}},
                    "{}"};
        }
        if (target.ends_with(hub_weights)) {
            return {302,
                    {{"X-Repo-Commit", own},
                     {"X-Linked-Etag", '"' + etag + '"'},
                     {"X-Linked-Size", std::to_string(weights.size())},
                     {"Location", store.url() + "/blob"}}};
        }
        return {404, {{"X-Repo-Commit", own}, {"X-Error-Code", "EntryNotFound"}}};
    }

    HttpReply send_weights(const HttpRequest& request) {
        HttpReply reply{.body = weights};
        if (request.headers.contains("range") && honours_ranges) {
            const std::size_t first = std::stoul(request.headers.at("range").substr(6));
            const std::string range =
                fmt::format("bytes {}-{}/{}", first, weights.size() - 1, weights.size());
            reply = {206, {{"Content-Range", range}}, weights.substr(first)};
        }
        reply.sent = std::exchange(next_cut, later_cuts);
        return reply;
    }

    std::filesystem::path cached(const std::string& name) const {
        return scratch / ("home/hub/models--ann--tiny/" + name);
    }

    void plant(const std::string& name, std::string_view content) const {
        std::filesystem::create_directories(cached(name).parent_path());
        std::ofstream(cached(name)) << content;
    }

    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    Scratch scratch;
    std::string commit = std::string(40, 'a');
    std::string weights;
    std::string etag;
    std::optional<HttpReply> refusal;
    bool honours_ranges = true;
    std::size_t next_cut = std::string::npos;
    std::size_t later_cuts = std::string::npos;
    HttpServer store{std::bind_front(&LocalHub::send_weights, this)};
    HttpServer front{std::bind_front(&LocalHub::resolve, this)};
};

}  // namespace tidemark::testing

namespace {

std::string network_failure_of(const std::function<void()>& work) try {
    work();
    return "";
} catch (const NetworkError& error) {
    return error.what();
}

std::string fetched_weights(const Monitor& monitor = {}) {
    return contents(HubRepository("ann/tiny").fetch(hub_weights, monitor));
}

}  // namespace

class TestHub : public QObject {
    Q_OBJECT

private slots:
    void files_go_into_the_usual_cache_once() {
        LocalHub hub;
        const HubRepository repository("ann/tiny");
        QCOMPARE(repository.find(hub_weights).value_or(HubFile{}).size, std::ssize(hub.weights));
        QVERIFY(!repository.find(hub_weights).value_or(HubFile{}).is_cached);
        QVERIFY(!repository.find("tokenizer.json"));
        QVERIFY(hub.store.take_requests().empty());
        VERIFY_REJECTS(repository.fetch("tokenizer.json"), "tokenizer.json: there is no such file");

        std::vector<Bytes> progress;
        const std::filesystem::path file = repository.fetch(
            hub_weights, {.progress = [&](Bytes done, Bytes) { progress.push_back(done); }});
        QVERIFY(contents(file) == hub.weights);
        QVERIFY(progress.size() > 2 && progress.back() == std::ssize(hub.weights));
        QCOMPARE(file, hub.cached("snapshots/" + hub.commit) / hub_weights);
        QCOMPARE(std::filesystem::read_symlink(file), "../../blobs/" + hub.etag);
        QCOMPARE(contents(hub.cached("refs/main")), hub.commit);
        QVERIFY(exists(hub.cached(".no_exist/" + hub.commit) / "tokenizer.json"));
        QCOMPARE(contents(repository.fetch("config.json")), "{}");
        QVERIFY(exists(hub.cached("blobs") / config_etag));

        hub.front.change([&] { hub.commit = std::string(40, 'b'); });
        QVERIFY(HubRepository("ann/tiny").find(hub_weights).value_or(HubFile{}).is_cached);
        QVERIFY(fetched_weights() == hub.weights);
        QCOMPARE(hub.store.take_requests().size(), 1);
    }

    void all_files_are_of_one_commit() {
        LocalHub hub;
        const HubRepository repository("ann/tiny@refs/pr/1");
        QCOMPARE(hub.front.take_requests().at(0).target,
                 "/ann/tiny/resolve/refs%2Fpr%2F1/config.json");
        const std::string first = hub.commit;
        hub.front.change([&] { hub.commit = std::string(40, 'b'); });
        QCOMPARE(repository.fetch(hub_weights).parent_path().filename(), first);
        QCOMPARE(contents(hub.cached("refs/refs/pr/1")), first);
    }

    void a_cut_download_is_not_complete_and_resumes() {
        LocalHub hub;
        hub.store.change([&] {
            hub.next_cut = 1000;
            hub.later_cuts = 0;
        });
        VERIFY_CONTAINS(network_failure_of([] { fetched_weights(); }), "cannot be fetched");
        QVERIFY(!exists(hub.cached("blobs/" + hub.etag)));
        QVERIFY(!HubRepository("ann/tiny").find(hub_weights).value_or(HubFile{}).is_cached);

        hub.store.take_requests();
        hub.store.change([&] { hub.next_cut = hub.later_cuts = 2'000'000; });
        QVERIFY(fetched_weights() == hub.weights);
        const std::vector<HttpRequest> requests = hub.store.take_requests();
        QCOMPARE(requests.at(0).headers.at("range"), "bytes=1000-");
        QCOMPARE(requests.at(1).headers.at("range"), "bytes=2001000-");
    }

    void a_stopped_download_keeps_what_it_has() {
        const LocalHub hub;
        const std::stop_source stop;
        const auto stop_midway = [&](Bytes done, Bytes) { return done > 0 && stop.request_stop(); };
        QVERIFY_THROWS_EXCEPTION(Stopped, fetched_weights({stop.get_token(), stop_midway}));
        const std::string part = contents(hub.cached("blobs/" + hub.etag + ".incomplete"));
        QVERIFY(!part.empty() && part.size() < hub.weights.size() && hub.weights.starts_with(part));
    }

    void a_wrong_start_is_fetched_again_data() {
        QTest::addColumn<bool>("honours_ranges");
        QTest::addColumn<int>("size");
        QTest::newRow("wrong bytes") << true << 100;
        QTest::newRow("too long") << true << 4'000'000;
        QTest::newRow("no ranges") << false << 100;
    }

    void a_wrong_start_is_fetched_again() {
        QFETCH(const bool, honours_ranges);
        QFETCH(const int, size);
        LocalHub hub;
        hub.store.change([&] { hub.honours_ranges = honours_ranges; });
        hub.plant("blobs/" + hub.etag + ".incomplete", std::string(size, 'x'));
        QVERIFY(fetched_weights() == hub.weights);
    }

    void other_bytes_than_the_checksums_are_discarded() {
        LocalHub hub;
        hub.store.change([&] { hub.weights[5] = 'x'; });
        VERIFY_CONTAINS(network_failure_of([] { fetched_weights(); }), "checksum");
        hub.front.change([&] {
            hub.refusal = {200, {{"X-Repo-Commit", hub.commit}, {"ETag", config_etag}}, "[]"};
        });
        VERIFY_CONTAINS(network_failure_of([] { HubRepository("ann/tiny").fetch("config.json"); }),
                        "checksum");
        QVERIFY(std::filesystem::is_empty(hub.cached("blobs")));
    }

    void a_download_waits_for_anothers() {
        const LocalHub hub;
        std::optional<DownloadLock> lock(
            std::in_place,
            hub.scratch / ("home/hub/.locks/models--ann--tiny/" + hub.etag + ".lock"), Monitor{});
        auto fetched = std::async(std::launch::async, fetched_weights, Monitor{});
        const std::future_status status = fetched.wait_for(std::chrono::milliseconds(500));
        lock.reset();
        QCOMPARE(status, std::future_status::timeout);
        QVERIFY(fetched.get() == hub.weights);
    }

    void the_token_goes_only_to_the_endpoint() {
        LocalHub hub;
        hub.plant("../../token", "from_file\n");
        for (const std::string token : {"from_file", "from_variable"}) {
            std::filesystem::remove_all(hub.scratch / "home/hub");
            HubRepository("old/name").fetch(hub_weights);
            for (const HttpRequest& request : hub.front.take_requests()) {
                QCOMPARE(request.headers.at("authorization"), "Bearer " + token);
            }
            QVERIFY(!hub.store.take_requests().at(0).headers.contains("authorization"));
            qputenv("HF_TOKEN", "from_variable");
        }
    }

    void a_proxy_is_used() {
        LocalHub hub;
        qputenv("HF_ENDPOINT", hub.store.url().c_str());
        qputenv("HTTP_PROXY", hub.front.url().c_str());
        QCOMPARE(contents(HubRepository("ann/tiny").fetch("config.json")), "{}");
        QVERIFY(hub.front.take_requests().at(0).target.starts_with(hub.store.url()));
        QVERIFY(hub.store.take_requests().empty());
    }

    void a_cached_model_opens_without_the_server() {
        LocalHub hub;
        hub.front.change([&] { hub.refusal = HttpReply{503}; });
        VERIFY_CONTAINS(network_failure_of([] { fetched_weights(); }), "HTTP 503");
        hub.plant("refs/main", hub.commit);
        hub.plant("snapshots/" + hub.commit + "/config.json", "{}");
        VERIFY_CONTAINS(HubRepository("ann/tiny").offline_note(), "HTTP 503");

        hub.front.take_requests();
        qputenv("HF_HUB_OFFLINE", "1");
        qputenv("HF_HUB_CACHE", (hub.scratch / "home/hub").c_str());
        qputenv("HF_HOME", (hub.scratch / "other").c_str());
        const HubRepository repository("ann/tiny");
        QCOMPARE(contents(repository.fetch("config.json")), "{}");
        QVERIFY(!repository.find(hub_weights));
        VERIFY_REJECTS(repository.fetch(hub_weights), "is not in the cache");
        VERIFY_REJECTS(HubRepository("ann/other"), "HF_HUB_OFFLINE forbids");
        QVERIFY(hub.front.take_requests().empty());
    }

    void a_refusal_names_its_cause() {
        LocalHub hub;
        for (const auto& [status, code, message] :
             {std::tuple{401, "GatedRepo", "ann/tiny: is gated: accept its terms"},
              {401, "RepoNotFound", "check its spelling or, if it is private, set HF_TOKEN"},
              {404, "RevisionNotFound", "has no branch, tag or commit 'v2'"}}) {
            const HttpReply reply{status, {{"X-Error-Code", code}}};
            hub.front.change([&] { hub.refusal = reply; });
            VERIFY_CONTAINS(rejection_of([] { HubRepository("ann/tiny@v2"); }), message);
        }
    }

    void no_name_leaves_the_cache() {
        LocalHub hub;
        for (const char* name : {"tiny", "ann/..", "ann/a/b", "ann/a b", "a--b/c", "ann/"}) {
            VERIFY_REJECTS(HubRepository{name}, "is no model's name");
        }
        VERIFY_REJECTS(HubRepository("ann/tiny@../x"), "is no branch");
        for (const char* file : {"../x", "/x", "a/../../x", ""}) {
            VERIFY_REJECTS(HubRepository("ann/tiny").fetch(file), "is no name of a file");
        }
        hub.front.change([&] { hub.etag = "../x"; });
        VERIFY_CONTAINS(network_failure_of([] { fetched_weights(); }), "'../x' for its ETag");
        hub.front.change([&] { hub.commit = "../x"; });
        VERIFY_CONTAINS(network_failure_of([] { fetched_weights(); }), "'../x' for its commit");
        QVERIFY(!exists(hub.scratch / "home"));
    }
};

TIDEMARK_SUITE(hub, TestHub)
#include "test_hub.moc"
