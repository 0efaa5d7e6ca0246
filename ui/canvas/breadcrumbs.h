#pragma once

#include <QLabel>

namespace tidemark::ui {

class Document;

/// "model › stage": the way to the open list, each part a link back to it.
class Breadcrumbs : public QLabel {
    Q_OBJECT

public:
    explicit Breadcrumbs(Document& document);

private:
    void refresh();

    Document& document_;
};

}  // namespace tidemark::ui
