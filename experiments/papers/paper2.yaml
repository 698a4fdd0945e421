title: >-
  System for the Recognizing of Pigmented Skin Lesions with Fusion and Analysis of Heterogeneous Data Based on a
  Multimodal Neural Network
images: 41725
classes: 10

grid:
  - AlexNet: ""
    SqueezeNet: backbone.name=squeezenet1_1
    ResNet-101: >-
      backbone=resnet101 backbone.name=resnet101.tv_in1k backbone.pretrained=true backbone.frozen_stages=0
      image_size=224
  - plain: preprocessing=none fusion=image_only fusion.hidden=[] fusion.dropout=0.0
    hair removal: fusion=image_only fusion.hidden=[] fusion.dropout=0.0
    hair removal and metadata: ""
strict: split=grouped split.val=0.15 split.test=0.15 split.seed=0
scales:
  small:
    overrides: data=ham10000 data.limit=2500 image_size=64 trainer.max_epochs=2 trainer.precision=auto
    stand_ins:
      AlexNet: backbone=resnet18 backbone.name=resnet18.tv_in1k
      SqueezeNet: backbone=resnet18 backbone.name=mobilenetv3_small_100.lamb_in1k
      ResNet-101: backbone.name=resnet50.tv_in1k
      hair removal: preprocessing.steps.hair.long_side=600
      hair removal and metadata: preprocessing.steps.hair.long_side=600
  smoke:
    overrides: data=demo data.images=40 data.limit=40 backbone.pretrained=false image_size=80 trainer.max_epochs=1

metrics: [accuracy, loss, auroc_of_labels, auroc, sensitivity, malignant_called_benign]
published:
  AlexNet, plain: {accuracy: 0.7863}
  AlexNet, hair removal: {accuracy: 0.8081}
  AlexNet, hair removal and metadata: {accuracy: 0.8356, loss: 0.47, auroc_of_labels: 0.90, malignant_called_benign: 0.196}
  SqueezeNet, plain: {accuracy: 0.7163}
  SqueezeNet, hair removal: {accuracy: 0.7376}
  SqueezeNet, hair removal and metadata: {accuracy: 0.7787, loss: 0.67, auroc_of_labels: 0.88, malignant_called_benign: 0.196}
  ResNet-101, plain: {accuracy: 0.7675}
  ResNet-101, hair removal: {accuracy: 0.7992}
  ResNet-101, hair removal and metadata: {accuracy: 0.8303, loss: 0.66, auroc_of_labels: 0.93, malignant_called_benign: 0.196}
claims:
  Hair removal helps: {better: [hair removal], than: [plain]}
  Metadata helps: {better: [hair removal and metadata], than: [hair removal]}
figures: [roc, confusion, benign_malignant, hair_stages]

assumed:
  - The data is paper 1's cohort, which has the same size and classes.
  - The split is 80/20 by image with no validation part, so the last epoch is scored.
  - "Training is as in paper 1, with plain cross-entropy: SGD at 0.001 with momentum 0.9, batch 8, 7 epochs."
  - The affine augmentation has paper 1's ranges, and the classes are evened out by balanced sampling.
  - The metadata network is paper 1's. The paper's Eq. 8 joins the raw vector instead.
  - SqueezeNet is version 1.1.
remarks:
  - The published AUC seems to be a micro average of hard labels, so it stands beside that score, and the usual AUROC follows.
  - The published share of malignant lesions called benign is one average over the three multimodal networks.
  - The paper's McNemar counts (825 to 1,238 gained, 86 to 181 lost) imply larger gains than its accuracies.
