#pragma once

#include <QGraphicsScene>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/model/edits.h"
#include "ui/canvas/block_item.h"
#include "ui/canvas/tint.h"
#include "ui/canvas/wire_item.h"

namespace tidemark::ui {

class Analyzer;
class Document;

/// The item that stands for a nested list's result. No node can have this id.
constexpr std::string_view result_id = "<result>";

/// An item for each block and wire of the open list. It follows the document and changes only the
/// document's selection.
class GraphScene : public QGraphicsScene {
    Q_OBJECT

public:
    GraphScene(Document& document, const Analyzer& analyzer);
    ~GraphScene() override;

    /// Null if there is none.
    BlockItem* block(std::string_view id) const;
    const std::map<std::string, std::unique_ptr<BlockItem>, std::less<>>& blocks() const {
        return blocks_;
    }
    const std::vector<std::unique_ptr<WireItem>>& wires() const { return wires_; }

    /// Follows the items, for while they are dragged.
    void route_wires();

    bool is_wired(std::string_view id) const;
    /// The wire that runs through the middle of a card that has no wires yet and could go into it.
    std::optional<Wire> wire_under(const BlockItem& item) const;
    void highlight(const std::optional<Wire>& wire);

    void set_tint(Tint tint);
    /// Fills each card by its block's bytes, which fill it whole at `full_bytes`. They are by path.
    void set_holdings(const PerBlock& bytes, double full_bytes);
    QString legend() const;

signals:
    /// The items have followed the document, or what is known of it.
    void updated();

private:
    void rebuild();
    void update_cards();
    void fill_cards();
    void place_callouts();
    void add_terminals();
    void add_wires();
    BlockItem& show_block(std::string_view id, QPointF position);
    QString label_for(const std::string& source) const;
    void show_selection();
    void report_selection();

    Document& document_;
    const Analyzer& analyzer_;
    std::map<std::string, std::unique_ptr<BlockItem>, std::less<>> blocks_;
    std::vector<std::unique_ptr<WireItem>> wires_;
    /// Of the list that the items show.
    ListPath scope_;
    IdSet bypassed_;
    bool following_ = false;
    Tint tint_ = Tint::none;
    QString legend_;
    PerBlock holdings_;
    double full_bytes_ = 0;
};

}  // namespace tidemark::ui
