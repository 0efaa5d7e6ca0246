#include "ui/document/document.h"

#include <QSignalBlocker>
#include <utility>

#include "engine/model/model_file.h"
#include "engine/model/settings.h"
#include "engine/runs/provenance.h"
#include "engine/runs/run_record.h"
#include "engine/support/error.h"
#include "ui/document/folders.h"
#include "ui/document/layout.h"
#include "ui/document/model_delta.h"
#include "ui/theme/text.h"

namespace tidemark::ui {
namespace fs = std::filesystem;

namespace {

WeightSource weights_to_start_from(const fs::path& run, const WeightSource& latest) {
    try {
        if (std::error_code ignored;
            !run.empty() && fs::exists(RunFolder::checkpoint_in(run), ignored)) {
            return starting_weights(run);
        }
    } catch (const InputError&) {
        return latest;  // the run's record is damaged, so these are all that is known
    }
    return latest;
}

}  // namespace

/// A model is a plain value, so every edit undoes in the same way: by putting the old one back.
class Document::Edit final : public QUndoCommand {
public:
    Edit(Document& document, const QString& description, Model after)
        : QUndoCommand(description),
          document_(document),
          other_(std::move(after), document.model_),
          other_folder_(document.folder()),
          scope_(document.scope_) {}

    /// For another stack, where pushing it must do nothing.
    explicit Edit(const Edit* done)
        : QUndoCommand(done->text()),
          document_(done->document_),
          other_(done->other_),
          other_folder_(done->other_folder_),
          scope_(done->scope_),
          is_done_(true) {}

    void redo() override {
        if (!std::exchange(is_done_, true)) {
            swap();
        }
    }
    void undo() override {
        is_done_ = false;
        swap();
    }

    /// In blocks. A model's settings take about as much as ten.
    std::int64_t size() const { return other_.blocks() + 10; }

private:
    void swap() {
        // The document may have been saved to another folder since.
        Model next = moved(other_.applied_to(document_.model_), other_folder_, document_.folder());
        other_ = ModelDelta(document_.model_, next);
        other_folder_ = document_.folder();
        document_.restore(std::move(next), scope_);
    }

    Document& document_;
    ModelDelta other_;
    fs::path other_folder_;
    ListPath scope_;
    bool is_done_ = false;
};

/// A QUndoStack can only limit its number of steps, so it is built anew from the later ones.
void Document::forget_oldest_edits() {
    const auto edit_at = [this](int index) {
        return dynamic_cast<const Edit*>(undo_stack_.command(index));
    };
    const int count = undo_stack_.index();
    int first_kept = count;
    std::int64_t blocks = 0;
    for (int index = count; index-- > 0;) {
        blocks += edit_at(index)->size();
        first_kept = blocks <= max_undo_blocks / 2 ? index : first_kept;
    }
    if (blocks <= max_undo_blocks) {
        return;
    }
    std::vector<std::unique_ptr<Edit>> kept;
    for (int index = first_kept; index < count; ++index) {
        kept.push_back(std::make_unique<Edit>(edit_at(index)));
    }
    const QSignalBlocker blocker(undo_stack_);
    const int clean = undo_stack_.cleanIndex() - first_kept;
    undo_stack_.clear();
    if (clean != 0) {
        undo_stack_.resetClean();
    }
    for (std::unique_ptr<Edit>& edit : kept) {
        undo_stack_.push(edit.release());
        if (undo_stack_.index() == clean) {
            undo_stack_.setClean();
        }
    }
}

Model Document::anchored_model() const {
    return anchored(model_, folder());
}

fs::path Document::run() const {
    const fs::path parent =
        weights().empty() ? fs::path() : fs::absolute(weights()).lexically_normal().parent_path();
    return !parent.empty() && RunFolder::holds_run(parent) ? parent : fs::path();
}

QString Document::title() const {
    if (!file_.empty()) {
        return path_text(file_.filename());
    }
    return model_.name.empty() ? tr("Untitled") : qt(model_.name);
}

QString Document::stem() const {
    return file_.empty() ? title() : path_text(file_.stem());
}

void Document::reset(OpenedModel opened) {
    const bool is_of_run = opened.file == RunFolder::model_in(opened.file.parent_path()) &&
                           !opened.weights.empty() &&
                           run_of(opened.weights) == fs::absolute(opened.file).parent_path();
    if (opened.model.frozen || is_of_run) {
        opened.model = anchored(std::move(opened.model), opened.file.parent_path());
        opened.model.frozen.reset();
        opened.model.description.reset();
        opened.file.clear();
    }
    place_unplaced(opened.model.graph);
    file_ = opened.file.empty() ? opened.file : fs::absolute(opened.file);
    selection_.clear();
    scope_.clear();
    model_ = std::move(opened.model);
    latest_ = {opened.weights.empty() ? opened.weights : fs::absolute(opened.weights),
               opened.renames};
    if (model_.weights.file.empty()) {
        model_.weights = weights_to_start_from(run(), latest_);
    }
    undo_stack_.clear();
    Q_EMIT replaced();
    Q_EMIT weights_changed();
    Q_EMIT changed();
    Q_EMIT scope_changed();
    Q_EMIT selection_changed();
}

void Document::recover(OpenedModel opened) {
    reset(std::move(opened));
    undo_stack_.resetClean();
}

void Document::save_as(const fs::path& file) {
    const fs::path target = fs::absolute(file);
    Model saved = moved(model_, folder(), target.parent_path());
    if (saved.name.empty()) {
        saved.name = target.stem().string();
    }
    write_file_atomically(target, format_model(saved));
    // A plain save keeps what a run has measured of the model.
    const bool is_plain = file_ == target && model_ == saved;
    file_ = target;
    model_ = std::move(saved);
    undo_stack_.setClean();
    if (!is_plain) {
        Q_EMIT changed();
    }
}

WeightSource Document::start() const {
    return anchored(Model{.weights = model_.weights}, folder()).weights;
}

void Document::set_latest(WeightSource weights) {
    latest_ = std::move(weights);
    Q_EMIT weights_changed();
}

void Document::start_from(const fs::path& weights) {
    edit(tr("Set weights"), [&](Model& model) {
        model.weights = {};
        if (!weights.empty()) {
            model.weights = {file_.empty() ? weights : fs::proximate(weights, folder()),
                             renames_since(weights_at(weights), model)};
        }
    });
}

void Document::edit(const QString& description, const std::function<void(Model&)>& change) {
    Model after = model_;
    try {
        change(after);
    } catch (const InputError& error) {
        Q_EMIT refused(error.what());
        return;
    }
    if (WeightSource& own = after.weights; !own.file.empty() && own == model_.weights) {
        own.renames = chained(std::move(own.renames), find_renames(model_.graph, after.graph));
    }
    if (after != model_) {
        forget_oldest_edits();
        undo_stack_.push(new Edit(*this, description, std::move(after)));
    }
}

void Document::edit_list(const QString& description, const std::function<void(Graph&)>& change) {
    edit(description, [&](Model& model) { change(*find_list(model.graph, scope_)); });
}

void Document::edit_and_select(const QString& description,
                               const std::function<Selection(Graph&)>& change) {
    std::optional<Selection> ids;
    edit_list(description, [&](Graph& graph) { ids = change(graph); });
    if (ids) {
        select(std::move(*ids));
    }
}

const Graph& Document::list() const {
    return *find_list(model_.graph, scope_);
}

void Document::enter(const ListPath& scope) {
    if (scope != scope_ && find_list(model_.graph, scope) != nullptr) {
        select({});
        scope_ = scope;
        Q_EMIT scope_changed();
    }
}

void Document::reveal(const std::string& path) {
    if (const auto place = locate(model_.graph, path)) {
        enter(place->list);
        select({place->id});
    }
}

void Document::select(Selection ids) {
    std::erase_if(
        ids, [present = ids_of(list())](const std::string& id) { return !present.contains(id); });
    if (ids != selection_) {
        selection_ = std::move(ids);
        Q_EMIT selection_changed();
    }
}

const Node* Document::selected_node() const {
    return selection_.size() == 1 ? list().find(*selection_.begin()) : nullptr;
}

std::string Document::selected_path() const {
    return selection_.size() == 1 ? path_prefix(scope_) + *selection_.begin() : "";
}

fs::path Document::folder() const {
    return file_.empty() ? working_folder() : file_.parent_path();
}

void Document::restore(Model model, ListPath scope) {
    if (const Renames renames = find_renames(model_.graph, model.graph); !renames.empty()) {
        latest_.renames = chained(std::move(latest_.renames), renames);
        Q_EMIT renamed(renames);
    }
    model_ = std::move(model);
    while (find_list(model_.graph, scope) == nullptr) {
        scope.pop_back();  // an edit of the whole model took the list away
    }
    const bool moved_away = std::exchange(scope_, scope) != scope;
    const auto deselected =
        std::erase_if(selection_, [&, present = ids_of(list())](const std::string& id) {
            return moved_away || !present.contains(id);
        });
    // First, so that fields drop what was being typed before a change of focus can commit it.
    Q_EMIT changed();
    if (moved_away) {
        Q_EMIT scope_changed();
    }
    if (deselected > 0) {
        Q_EMIT selection_changed();
    }
}

OpenedModel snapshot_of(const Document& document) {
    const Model model = document.anchored_model();
    return {.model = model,
            .file = queue_folder() / to_path(document.title()).filename(),
            .text = format_model(model),
            .weights = model.weights.file,
            .renames = model.weights.renames,
            .keeps_what_fits = true};
}

}  // namespace tidemark::ui
