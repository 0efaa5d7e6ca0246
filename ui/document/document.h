#pragma once

#include <QObject>
#include <QUndoStack>
#include <filesystem>
#include <functional>
#include <set>
#include <string>

#include "engine/model/edits.h"
#include "engine/runs/run_folder.h"

namespace tidemark::ui {

using Selection = IdSet;

/// The model being edited, its undo stack, and where in it the user is. All else in the window
/// follows its signals, and changes it through edit().
class Document : public QObject {
    Q_OBJECT

public:
    /// What Undo may keep beside the latest step, counted in blocks. Beyond it the older half goes.
    static constexpr std::int64_t max_undo_blocks = 100'000;

    const Model& model() const { return model_; }
    /// With the data's path made absolute, as the engine wants it.
    Model anchored_model() const;
    /// Empty until the model is saved.
    const std::filesystem::path& file() const { return file_; }
    /// What Train starts from: the model's own weights, with their path made absolute.
    WeightSource start() const;
    /// What Train Further starts from: the last run's, or those that came with the model.
    const WeightSource& latest() const { return latest_; }
    const std::filesystem::path& weights() const { return latest_.file; }
    /// The run folder that the latest weights are in; empty if they are in none.
    std::filesystem::path run() const;
    QString title() const;
    /// The title less any extension, for naming other files.
    QString stem() const;
    QUndoStack& undo_stack() { return undo_stack_; }

    /// Starts over. A run's model starts from what the run did, and any other from the weights that
    /// came with it. A frozen model opens as an unsaved copy, so that its record stays as it is.
    void reset(OpenedModel opened);
    /// Starts over with changes that were never saved to `opened.file`.
    void recover(OpenedModel opened);
    /// Throws if the file cannot be written, and then changes nothing.
    void save_as(const std::filesystem::path& file);
    void set_latest(WeightSource weights);
    /// An edit that gives the model those weights, a file or a run folder; with an empty path,
    /// none.
    void start_from(const std::filesystem::path& weights);

    /// One undo step. If `change` throws an InputError, nothing changes and refused() says why.
    void edit(const QString& description, const std::function<void(Model&)>& change);
    /// The same, on the list that is open.
    void edit_list(const QString& description, const std::function<void(Graph&)>& change);

    /// The same again. `change` returns the ids to select, if it goes through.
    void edit_and_select(const QString& description,
                         const std::function<Selection(Graph&)>& change);

    const ListPath& scope() const { return scope_; }
    const Graph& list() const;
    void enter(const ListPath& scope);
    /// Opens the list that holds a block, given as "stage.conv1", and selects the block.
    void reveal(const std::string& path);

    /// Ids in the open list.
    const Selection& selection() const { return selection_; }
    void select(Selection ids);
    /// Null unless exactly one block is selected.
    const Node* selected_node() const;
    /// That block's, or empty.
    std::string selected_path() const;

signals:
    void changed();
    /// Another model is open.
    void replaced();
    /// The latest ones.
    void weights_changed();
    void renamed(const tidemark::Renames& renames);
    /// Another list is open, or another model.
    void scope_changed();
    void selection_changed();
    void refused(const QString& reason);

private:
    class Edit;

    std::filesystem::path folder() const;
    void forget_oldest_edits();
    void restore(Model model, ListPath scope);

    Model model_;
    std::filesystem::path file_;
    WeightSource latest_;
    ListPath scope_;
    Selection selection_;
    QUndoStack undo_stack_;
};

/// The document as a file of its own would open, wherever that lay.
OpenedModel snapshot_of(const Document& document);

}  // namespace tidemark::ui
