#pragma once

#include <QWidget>
#include <functional>
#include <string>

class QLabel;
class QLineEdit;
class QPushButton;
class QVBoxLayout;

namespace tidemark {
struct Node;
}

namespace tidemark::ui {

class Analyzer;
class Document;
class PropertyForm;

/// The selected block: its properties to edit, and what is inferred from them.
class BlockPage : public QWidget {
    Q_OBJECT

public:
    BlockPage(Document& document, const Analyzer& analyzer);

private:
    /// Null unless exactly one block is selected.
    const Node* selected() const;
    void edit_selected(const QString& description, const std::function<void(Node&)>& change);
    void rename();
    QPushButton* make_branch_button(const std::string& list);
    void open_branch(const std::string& list);
    void show_properties();
    void show_findings();

    Document& document_;
    const Analyzer& analyzer_;
    QLabel* title_;
    QLabel* help_;
    QLabel* problems_;
    QPushButton* drop_unknown_;
    QWidget* names_;
    QLineEdit* id_;
    QLineEdit* label_;
    QWidget* branches_;
    QLabel* facts_;
    QVBoxLayout* layout_;
    PropertyForm* form_ = nullptr;
    std::string form_type_;
};

}  // namespace tidemark::ui
