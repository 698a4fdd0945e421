title: Multimodal Neural Network System for Skin Cancer Recognition with a Modified Cross-Entropy Loss Function
images: 41725
classes: 10

grid:
  - DenseNet-161: ""
    Inception-v4: backbone.name=inception_v4.tf_in1k image_size=229
    ResNeXt-50: backbone.name=resnext50_32x4d.tv_in1k
  - plain: loss=ce loss.label_smoothing=0.0
    weighted: ""
strict: split=grouped split.val=0.15 split.test=0.15 split.seed=0
scales:
  small:
    # At 64 px, the weighted training loss diverges at the paper's rate.
    overrides: >-
      data=ham10000 data.limit=2500 image_size=64 trainer.max_epochs=3 trainer.precision=auto optimizer.lr=0.0002
      preprocessing.steps.hair.long_side=600
    stand_ins:
      DenseNet-161: backbone.name=densenet121.tv_in1k
      Inception-v4: backbone.name=resnet18.tv_in1k
      ResNeXt-50: backbone.name=resnet50.tv_in1k
  smoke:
    overrides: data=demo data.images=40 data.limit=40 backbone.pretrained=false image_size=80 trainer.max_epochs=1

metrics: [accuracy, loss, mcc, sensitivity, specificity, f1, fnr, fpr, npv, ppv, malignant_called_benign]
published:
  DenseNet-161, weighted:
    accuracy: 0.8519
    loss: 0.1344
    mcc: 0.7169
    sensitivity_micro: 0.8519
    specificity_micro: 0.9835
    f1_micro: 0.8519
    fnr_micro: 0.1481
    fpr_micro: 0.0164
    npv_micro: 0.9835
    ppv_micro: 0.8519
  ResNeXt-50, weighted: {accuracy: 0.8493}
claims:
  Weighting helps: {better: [weighted], than: [plain]}
figures: [confusion, benign_malignant, class_weights, cohort]

assumed:
  - The split is 80/20 by image with no validation part, so the last epoch is scored.
  - Flips have probability 0.5, shifts reach 10% and scaling is 0.9 to 1.1. Rotation reaches 60 degrees, as in the authors' code.
  - The metadata network has widths 64, 32 and the class count, with batch norm, as in the authors' code.
  - The learning rate is constant, and there is no weight decay.
  - Training starts from the ImageNet weights of the paper's era.
remarks:
  - The paper's rates are micro averages, so its sensitivity, F1 and PPV all equal its accuracy. The authors' own confusion matrix has a balanced accuracy of 0.426.
  - The paper reports a gain of 1.02 to 4.03 points from weighting, and 468, 36 and 51 fewer false negatives. Its McNemar counts imply a gain of 12.9 points, so they cannot hold with the rest.
  - Our loss is plain cross-entropy in every cell. The published 0.1344 is too low for the paper's Eq. 6 at its recall.
  - The accuracy of ResNeXt-50 is derived from the paper's discussion.
  - The authors' notebooks differ from their text in the metadata codes, the features, the loss's average and the split. We follow the text.
