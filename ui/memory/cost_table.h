#pragma once

#include <QTreeWidget>

#include "engine/analysis/cost_rows.h"
#include "engine/runtime/reports.h"

namespace tidemark::ui {

class Analyzer;
class Document;

/// A sortable row for each block: what it has, does, holds and takes. A click goes to the block.
class CostTable : public QTreeWidget {
    Q_OBJECT

public:
    CostTable(Document& document, const Analyzer& analyzer);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void refresh();
    void add_rows(const std::vector<CostRow>& blocks, const PerBlock& times);

    Document& document_;
    const Analyzer& analyzer_;
};

}  // namespace tidemark::ui
