#include "engine/io/hub/hub.h"

#include <QByteArray>
#include <algorithm>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace tidemark {
namespace {

namespace fs = std::filesystem;

/// As the hub allows for an owner or a model. It is a safe name for a file, too.
bool is_hub_word(std::string_view word) {
    constexpr std::string_view allowed =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
    return !word.empty() && word.size() <= 96 && !word.starts_with('.') &&
           word.find_first_not_of(allowed) == std::string_view::npos &&
           word.find("--") == std::string_view::npos && word.find("..") == std::string_view::npos;
}

std::string repository_of(std::string_view name) {
    const std::string_view repository = name.substr(0, name.find('@'));
    if (const auto parts = split(repository, '/');
        parts.size() != 2 || !std::ranges::all_of(parts, is_hub_word)) {
        reject("{} is no model's name; one is OWNER/NAME, such as distilbert/distilgpt2",
               in_quotes(name));
    }
    return std::string(repository);
}

std::string revision_of(std::string_view name) {
    const std::size_t at = name.find('@');
    const std::string_view revision = at == std::string_view::npos ? "main" : name.substr(at + 1);
    if (!is_inner_path(revision)) {
        reject("{} is no branch, tag or commit", in_quotes(revision));
    }
    return std::string(revision);
}

std::string percent_encoded(std::string_view text, const char* kept) {
    return QByteArray::fromStdString(std::string(text)).toPercentEncoding(kept).toStdString();
}

/// A mirror may not say what it is that it lacks.
bool lacks_file(const HttpResponse& response) {
    const std::string code = response.header("x-error-code");
    return response.status == 404 && (code.empty() || code == "EntryNotFound");
}

/// As within(), for failures of the network too.
template <class Work>
auto concerning(const std::string& subject, const Work& work) {
    try {
        return within(subject, work);
    } catch (const NetworkError& error) {
        throw NetworkError(fmt::format("{}: cannot be fetched: {}", subject, error.what()));
    }
}

}  // namespace

HubRepository::HubRepository(std::string_view name, const Monitor& monitor)
    : repository_(repository_of(name)),
      revision_(revision_of(name)),
      cache_(settings_.cache, repository_) {
    const auto use_cache = [&](std::string_view cause) {
        commit_ = cache_.commit_of(revision_).value_or("");
        offline_note_ =
            fmt::format("Only what the cache has of {} is used: {}.", repository_, cause);
        return !commit_.empty();
    };
    concerning(repository_, [&] {
        if (settings_.is_offline) {
            if (!use_cache("HF_HUB_OFFLINE is set")) {
                reject("is not in the cache, {}, and HF_HUB_OFFLINE forbids a download",
                       settings_.cache.string());
            }
            return;
        }
        try {
            ask_for_commit(monitor);
        } catch (const NetworkError& error) {
            if (!use_cache(error.what())) {
                throw;
            }
        } catch (const InputError& error) {
            if (!use_cache(fmt::format("it {}", error.what()))) {
                throw;
            }
        }
    });
}

// The hub names the commit even if it lacks the file.
void HubRepository::ask_for_commit(const Monitor& monitor) {
    const HttpResponse response = http_head(settings_, url_of(revision_, "config.json"), monitor);
    commit_ = response.header("x-repo-commit");
    if (!lacks_file(response) || commit_.empty()) {
        check(response);
    }
    if (!is_commit(commit_) || (is_commit(revision_) && commit_ != revision_)) {
        throw NetworkError(fmt::format("{} gives {} for its commit; is it a model hub?",
                                       settings_.endpoint, in_quotes(commit_)));
    }
}

std::string HubRepository::url_of(std::string_view revision, std::string_view file) const {
    return fmt::format("{}/{}/resolve/{}/{}", settings_.endpoint, repository_,
                       percent_encoded(revision, ""), percent_encoded(file, "/"));
}

void HubRepository::check(const HttpResponse& response) const {
    const std::string code = response.header("x-error-code");
    const std::string_view access = settings_.token.empty()
                                        ? "set HF_TOKEN to a token of your account"
                                        : "check that your token is valid and may read it";
    if (code == "GatedRepo") {
        reject("is gated: accept its terms at {}/{}, and {}", settings_.endpoint, repository_,
               access);
    }
    if (code == "RevisionNotFound") {
        reject("has no branch, tag or commit {}", in_quotes(revision_));
    }
    if (response.status == 401 || response.status == 404) {
        reject("was not found at {}; check its spelling or, if it is private, {}",
               settings_.endpoint, access);
    }
    if (response.status == 403) {
        reject("is refused by {} (HTTP 403); check its spelling or, if it is restricted, {}",
               settings_.endpoint, access);
    }
    if (!response.is_success()) {
        throw NetworkError(fmt::format("the server answers with HTTP {}", response.status));
    }
}

std::optional<Bytes> HubRepository::cached_size(std::string_view file) const {
    if (!is_inner_path(file)) {
        reject("{}: {} is no name of a file within it", repository_, in_quotes(file));
    }
    std::error_code failure;
    const auto size = static_cast<Bytes>(fs::file_size(folder() / file, failure));
    return failure ? std::nullopt : std::optional(size);
}

std::optional<RemoteFile> HubRepository::describe(std::string_view file,
                                                  const Monitor& monitor) const {
    if (!offline_note_.empty() || cache_.is_known_absent(commit_, file)) {
        return std::nullopt;
    }
    const std::string url = url_of(commit_, file);
    const HttpResponse response = http_head(settings_, url, monitor);
    const std::string commit = response.header("x-repo-commit");
    if (!commit.empty() && commit != commit_) {
        throw NetworkError("the server answers for another commit");
    }
    if (lacks_file(response)) {
        if (!commit.empty()) {
            cache_.record_absent(commit_, file);
        }
        return std::nullopt;
    }
    check(response);
    const auto either = [&](const char* linked, const char* own) {
        return response.header(response.headers.contains(linked) ? linked : own);
    };
    std::string etag = either("x-linked-etag", "etag");
    etag.erase(0, etag.starts_with("W/") ? 2 : 0);
    std::erase(etag, '"');
    const double size = parse_finite(either("x-linked-size", "content-length")).value_or(-1);
    if (!is_hub_word(etag) || etag.find('.') != std::string::npos) {
        throw NetworkError(fmt::format("the server gives {} for its ETag", in_quotes(etag)));
    }
    if (size < 0 || size > 0x1p50) {
        throw NetworkError("the server does not give its size");
    }
    return RemoteFile{url, etag, static_cast<Bytes>(size)};
}

std::optional<HubFile> HubRepository::find(std::string_view file, const Monitor& monitor) const {
    if (const std::optional<Bytes> size = cached_size(file)) {
        return HubFile{std::string(file), *size, true};
    }
    const std::optional<RemoteFile> remote = concerning(fmt::format("{}: {}", repository_, file),
                                                        [&] { return describe(file, monitor); });
    if (!remote) {
        return std::nullopt;
    }
    std::error_code ignored;  // another commit may have the same file
    return HubFile{std::string(file), remote->size,
                   std::cmp_equal(fs::file_size(cache_.blob(remote->etag), ignored), remote->size)};
}

fs::path HubRepository::fetch(std::string_view file, const Monitor& monitor) const {
    const auto add_to_snapshot = [&] {
        const std::optional<RemoteFile> remote = describe(file, monitor);
        if (!remote) {
            throw InputError(offline_note_.empty() ? "there is no such file"
                                                   : "is not in the cache. " + offline_note_);
        }
        const DownloadLock lock(cache_.lock_file(remote->etag), monitor);
        const fs::path blob = cache_.blob(remote->etag);
        if (std::error_code ignored;
            std::cmp_not_equal(fs::file_size(blob, ignored), remote->size)) {
            download(settings_, *remote, blob, std::bind_front(&HubRepository::check, this),
                     monitor);
        }
        cache_.link(commit_, file, remote->etag);
    };
    if (!cached_size(file)) {
        concerning(fmt::format("{}: {}", repository_, file), add_to_snapshot);
    }
    cache_.record_commit(revision_, commit_);
    return folder() / file;
}

}  // namespace tidemark
